/* What /proc adds to perf's records. Nothing is read from a /proc of another PID namespace. */
#pragma once
#include "runtime/recorder/processes.h"

#define QP_COMM_SIZE 16

struct qp_proc_thread {
	pid_t pid;
	char name[QP_COMM_SIZE];
	/* The thread's ids as it sees them itself; all 0 if it shares our PID namespace. */
	uint64_t inner_ns;
	pid_t inner_pid, inner_tid;
};

/* Of pid_t: the threads of a process. */
GArray *qp_proc_threads(pid_t pid);
bool qp_proc_read_thread(pid_t tid, struct qp_proc_thread *thread);
/* The time that the thread has spent in run queues. False if it is gone, or that is not kept. */
bool qp_proc_run_delay(pid_t pid, pid_t tid, uint64_t *ns);
bool qp_proc_is_asleep(pid_t pid, pid_t tid);

/* How far our time namespace sets CLOCK_MONOTONIC ahead of the kernel's own. */
int64_t qp_own_clock_offset_ns(void);
