/* The kernel's events and system calls that qprof records, listed once for all scheduler sources.
 */
#pragma once

// clang-format off
/*
 * X(identifier, its name in tracefs, its name in lttng-modules). NULL means that the source learns
 * the same in another way. The sched_stat_* events would double a trace and add nothing.
 */
#define QP_FOR_EACH_KERNEL_EVENT(X) \
	X(SCHED_SWITCH, "sched/sched_switch", "sched_switch") \
	X(SCHED_WAKING, "sched/sched_waking", "sched_waking") \
	X(SCHED_WAKEUP, "sched/sched_wakeup", "sched_wakeup") \
	X(SCHED_WAKEUP_NEW, "sched/sched_wakeup_new", "sched_wakeup_new") \
	X(SCHED_MIGRATE_TASK, "sched/sched_migrate_task", "sched_migrate_task") \
	X(SCHED_PROCESS_EXEC, "sched/sched_process_exec", "sched_process_exec") \
	/* A kernel may lack the rest. */ \
	X(IRQ_HANDLER_ENTRY, "irq/irq_handler_entry", "irq_handler_entry") \
	X(IRQ_HANDLER_EXIT, "irq/irq_handler_exit", "irq_handler_exit") \
	X(SOFTIRQ_ENTRY, "irq/softirq_entry", "irq_softirq_entry") \
	X(SOFTIRQ_EXIT, "irq/softirq_exit", "irq_softirq_exit") \
	X(HRTIMER_EXPIRE_ENTRY, "timer/hrtimer_expire_entry", "timer_hrtimer_expire_entry") \
	X(HRTIMER_EXPIRE_EXIT, "timer/hrtimer_expire_exit", "timer_hrtimer_expire_exit") \
	X(HRTIMER_START, "timer/hrtimer_start", "timer_hrtimer_start") \
	X(LOCAL_PACKET, "net/netif_rx", NULL) \
	X(SOFTIRQ_RAISE, NULL, "irq_softirq_raise") \
	X(IRQ_VECTORS, NULL, "x86_irq_vectors_*") \
	X(SCHED_PI_SETPRIO, NULL, "sched_pi_setprio") \
	X(SCHED_PROCESS_FORK, NULL, "sched_process_fork") \
	X(SCHED_PROCESS_EXIT, NULL, "sched_process_exit") \
	X(PROCESS_STATE, NULL, "lttng_statedump_process_state") \
	X(PROCESS_PID_NS, NULL, "lttng_statedump_process_pid_ns") \
	X(SET_AFFINITY, "syscalls/sys_enter_sched_setaffinity", NULL) \
	/* perf opens this one, the last, only for the recorded program. */ \
	X(SYS_ENTER, "raw_syscalls/sys_enter", NULL)

/*
 * X(name): the calls that explain a wait or a migration. The source `lttng` records only these,
 * since each costs every process on the machine two events.
 */
#define QP_FOR_EACH_WAITING_SYSCALL(X) \
	X(futex) X(nanosleep) X(clock_nanosleep) X(restart_syscall) X(ppoll) X(pselect6) \
	X(epoll_pwait) X(read) X(readv) X(pread64) X(preadv) X(preadv2) X(write) X(writev) \
	X(pwrite64) X(pwritev) X(pwritev2) X(fsync) X(fdatasync) X(sync) X(syncfs) X(msync) \
	X(sync_file_range) X(flock) X(accept) X(accept4) X(connect) X(recvfrom) X(recvmsg) \
	X(recvmmsg) X(sendto) X(sendmsg) X(sendmmsg) X(sendfile) X(splice) X(wait4) X(waitid) \
	X(semop) X(semtimedop) X(msgrcv) X(msgsnd) X(mq_timedsend) X(mq_timedreceive) \
	X(io_getevents) X(io_uring_enter) X(rt_sigsuspend) X(rt_sigtimedwait) \
	X(sched_setaffinity) QP_ON_X86_64(X(poll) X(select) X(epoll_wait) X(pause))

/* X(name): calls that can take long without waiting. It records these too. */
#define QP_FOR_EACH_LONG_SYSCALL(X) \
	X(mmap) X(munmap) X(mprotect) X(mremap) X(madvise) X(brk) X(mlock) X(mlockall) X(clone) \
	X(clone3) X(execve) X(fallocate) X(ftruncate) X(copy_file_range) X(getrandom) \
	QP_ON_X86_64(X(vfork) X(fork))
// clang-format on

#ifdef __x86_64__
#define QP_ON_X86_64(...) __VA_ARGS__
#else
#define QP_ON_X86_64(...)
#endif

#define QP_KERNEL_EVENT_IDENTIFIER(identifier, in_tracefs, in_lttng) QP_##identifier,

enum qp_kernel_event {
	QP_FOR_EACH_KERNEL_EVENT(QP_KERNEL_EVENT_IDENTIFIER) QP_KERNEL_EVENTS
};
