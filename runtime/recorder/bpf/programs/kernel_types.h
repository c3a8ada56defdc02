/*
 * The few fields of the kernel's types that the programs read. libbpf finds each one in the running
 * kernel by its name (CO-RE), so neither their order nor the missing ones matter.
 */
#pragma once
#include <linux/types.h>

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400
#define TASK_RTLOCK_WAIT 0x1000

#define MAX_RT_PRIO 100
#define NET_RX_SOFTIRQ 3

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
};

struct task_group {
	struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
	__u64 clock;
};

struct sched_info {
	__u64 last_arrival; /* on that clock */
};

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int throttled; /* a bit field in later kernels */
	int throttle_count;
};

struct sched_entity {
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
};

struct task_io_accounting {
	__u64 syscr, syscw;
};

struct mm_struct {
	unsigned long start_stack;
};

struct thread_info {
	__u32 cpu;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, sp, ip, cs, orig_ax;
	unsigned long r8, r9, r10, r11, r12, r13, r14, r15;
};

struct thread_struct {
	unsigned long fsbase;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#endif

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state; // NOLINT(bugprone-reserved-identifier): the kernel's name
	unsigned int flags, on_cpu, policy;
	unsigned int cpu; /* before Linux 5.16 */
	int prio, pid, tgid;
	_Bool throttled; /* since Linux 6.18 */
	char comm[16];
	__u64 self_exec_id;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_io_accounting ioac;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct thread_struct thread;
};

struct irqaction {
	const char *name;
};

struct hrtimer_clock_base {
	__s64 offset;
};

struct hrtimer {
	__s64 _softexpires;
	struct hrtimer_clock_base *base;
};

#pragma clang attribute pop
