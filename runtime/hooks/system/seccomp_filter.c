#include "runtime/hooks/system/seccomp_filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <string.h>

#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/system.h"

/* Every system call that the library makes. A test compares this with the source. */
static const long own_calls[] = {
	SYS_clock_gettime,
	SYS_close,
	SYS_connect,
	SYS_exit_group,
	SYS_fallocate,
	SYS_fcntl,
	SYS_flock,
	SYS_fstat,
	SYS_ftruncate,
	SYS_futex,
	SYS_getcwd,
	SYS_geteuid,
	SYS_getpeername,
	SYS_getpid,
	SYS_gettid,
	SYS_lseek,
	SYS_madvise,
	SYS_membarrier,
	SYS_memfd_create,
	SYS_mkdirat,
	SYS_mmap,
	SYS_mprotect,
	SYS_mremap,
	SYS_munlock,
	SYS_munmap,
	SYS_newfstatat,
	SYS_openat,
	SYS_prctl,
	SYS_pread64,
	SYS_prlimit64,
	SYS_process_vm_readv,
	SYS_pwritev,
	SYS_read,
	SYS_readlinkat,
	SYS_renameat,
	SYS_rt_sigaction,
	SYS_rt_sigpending,
	SYS_rt_sigprocmask,
	SYS_rt_sigtimedwait,
	SYS_sched_getscheduler,
	SYS_sendfile,
	SYS_sendmsg,
	SYS_setsockopt,
	SYS_sigaltstack,
	SYS_socket,
	SYS_timer_create,
	SYS_timer_delete,
	SYS_timer_settime,
	SYS_uname,
	SYS_unlinkat,
	SYS_write,
};

/* What a filter's accumulator may hold when it reaches an instruction. */
enum {
	HOLDS_NUMBER = 1,
	HOLDS_ARCHITECTURE = 2,
	HOLDS_ANYTHING = 4,
};

static bool is_harmless(const struct sock_filter *step)
{
	uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
	return BPF_RVAL(step->code) == BPF_K &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
		action == SECCOMP_RET_ERRNO);
}

static bool jumps(const struct sock_filter *step, uint32_t value)
{
	switch (BPF_OP(step->code)) {
	case BPF_JEQ:
		return value == step->k;
	case BPF_JGT:
		return value > step->k;
	case BPF_JGE:
		return value >= step->k;
	default:
		return value & step->k;
	}
}

/* `next` is for the instruction after this one. */
static void follow(const struct sock_filter *step, uint8_t held, long number, uint8_t *next)
{
	if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
		*next |= step->k == offsetof(struct seccomp_data, nr)     ? HOLDS_NUMBER
			 : step->k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCHITECTURE
									  : HOLDS_ANYTHING;
	} else if (BPF_CLASS(step->code) != BPF_JMP) {
		*next |= HOLDS_ANYTHING;
	} else if (BPF_OP(step->code) == BPF_JA) {
		next[step->k] |= held;
	} else if (BPF_SRC(step->code) == BPF_K &&
		   (held == HOLDS_NUMBER || held == HOLDS_ARCHITECTURE)) {
		uint32_t value = held == HOLDS_NUMBER ? (uint32_t)number : QP_AUDIT_ARCHITECTURE;
		next[jumps(step, value) ? step->jt : step->jf] |= held;
	} else {
		next[step->jt] |= held;
		next[step->jf] |= held;
	}
}

struct outcomes {
	bool may_pass, may_kill;
};

/* With any arguments. A filter only jumps forward, so one pass finds all that can be reached. */
static struct outcomes judge(const struct sock_fprog *filter, long number, uint8_t *held)
{
	struct outcomes outcomes = { 0 };
	memset(held, 0, BPF_MAXINSNS);
	held[0] = HOLDS_ANYTHING;
	for (size_t at = 0; at < filter->len; at++) {
		const struct sock_filter *step = &filter->filter[at];
		if (held[at] && BPF_CLASS(step->code) == BPF_RET)
			*(is_harmless(step) ? &outcomes.may_pass : &outcomes.may_kill) = true;
		else if (held[at])
			follow(step, held[at], number, &held[at + 1]);
	}
	return outcomes;
}

bool qp_filter_endangers_new_programs(const struct sock_fprog *filter)
{
	uint8_t *held = qp_allocate(BPF_MAXINSNS);
	if (!held)
		return true;
	bool may_kill = false;
	for (size_t i = 0; i < sizeof(own_calls) / sizeof(*own_calls); i++)
		may_kill |= judge(filter, own_calls[i], held).may_kill;
	bool may_exec = judge(filter, SYS_execve, held).may_pass ||
			judge(filter, SYS_execveat, held).may_pass;
	qp_unmap(held, BPF_MAXINSNS);
	return may_kill && may_exec;
}
