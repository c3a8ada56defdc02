/* What /proc knows of threads that were there before the recording. */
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
