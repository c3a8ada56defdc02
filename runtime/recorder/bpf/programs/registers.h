/* What a thread's saved user registers say, on each architecture. */
#pragma once
#include "runtime/recorder/bpf/programs/output.h"

#if defined(__TARGET_ARCH_x86)
#define USER_64_BIT_CS 0x33

static __always_inline bool is_64_bit(const struct pt_regs *regs)
{
	return (__u16)regs->cs == USER_64_BIT_CS;
}

/* Every other way into the kernel leaves -1 there. */
static __always_inline int call_of(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

static __always_inline void read_arguments(const struct pt_regs *regs, __u64 arguments[3])
{
	arguments[0] = regs->di;
	arguments[1] = regs->si;
	arguments[2] = regs->dx;
}

static __always_inline __u64 pc_of(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline __u64 link_register_of(const struct pt_regs *regs __attribute__((unused)))
{
	return 0;
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline void read_registers(const struct pt_regs *regs, __u64 *by_dwarf_number)
{
	const __u64 values[] = { regs->ax,  regs->dx,  regs->cx,  regs->bx,  regs->si,  regs->di,
				 regs->bp,  regs->sp,  regs->r8,  regs->r9,  regs->r10, regs->r11,
				 regs->r12, regs->r13, regs->r14, regs->r15, regs->ip };
	__builtin_memcpy(by_dwarf_number, values, sizeof(values));
}

/* Of those that a system call leaves as they are. */
static __always_inline __u64 hash_kept_registers(__u64 hash, const struct pt_regs *regs)
{
	hash = qp_bpf_hash(qp_bpf_hash(qp_bpf_hash(hash, regs->bx), regs->bp), regs->dx);
	hash = qp_bpf_hash(qp_bpf_hash(qp_bpf_hash(hash, regs->si), regs->di), regs->r8);
	hash = qp_bpf_hash(qp_bpf_hash(qp_bpf_hash(hash, regs->r9), regs->r10), regs->r12);
	return qp_bpf_hash(qp_bpf_hash(qp_bpf_hash(hash, regs->r13), regs->r14), regs->r15);
}
#elif defined(__TARGET_ARCH_arm64)
#define PSR_MODE32_BIT 0x10

static __always_inline bool is_64_bit(const struct pt_regs *regs)
{
	return !(regs->pstate & PSR_MODE32_BIT);
}

static __always_inline int call_of(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline void read_arguments(const struct pt_regs *regs, __u64 arguments[3])
{
	arguments[0] = regs->orig_x0;
	arguments[1] = regs->regs[1];
	arguments[2] = regs->regs[2];
}

static __always_inline __u64 pc_of(const struct pt_regs *regs)
{
	return regs->pc;
}

static __always_inline __u64 link_register_of(const struct pt_regs *regs)
{
	return regs->regs[30];
}

static __always_inline __u64 thread_pointer_of(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline void read_registers(const struct pt_regs *regs, __u64 *by_dwarf_number)
{
	bpf_probe_read_kernel(by_dwarf_number, 31 * sizeof(__u64), regs->regs);
	by_dwarf_number[31] = regs->sp;
}

static __always_inline __u64 hash_kept_registers(__u64 hash, const struct pt_regs *regs)
{
	__u64 kept[8];
	hash = qp_bpf_hash(hash, regs->orig_x0);
	/* The arguments, and the registers that hold a loop's variables. */
	for (int first = 1; first <= 19; first += 18) {
		bpf_probe_read_kernel(kept, sizeof(kept), (const __u64 *)&regs->regs + first);
		for (int i = 0; i < 8; i++)
			hash = qp_bpf_hash(hash, kept[i]);
	}
	return hash;
}
#endif

/* NULL for the kernel's own threads and for programs of another word size. */
static __always_inline const struct pt_regs *user_registers(struct task_struct *task)
{
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return NULL;
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the helper is declared so
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	return is_64_bit(regs) ? regs : NULL;
}

static __always_inline __u64 place_of(const struct task_struct *task, const struct pt_regs *regs)
{
	__u64 hash = qp_bpf_hash(task->self_exec_id << 32 | (__u32)task->tgid, 0);
	hash = qp_bpf_hash(qp_bpf_hash(hash, pc_of(regs)), regs->sp);
	return qp_bpf_hash(hash, link_register_of(regs));
}
