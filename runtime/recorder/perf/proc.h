/* What /proc knows of threads that were there before the recording. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define QP_COMM_SIZE 16

struct qp_proc_thread {
	pid_t pid;
	char name[QP_COMM_SIZE];
	char state; /* R, S, D and so on */
	/* The thread's ids as it sees them itself; all 0 if it shares our PID namespace. */
	uint64_t inner_ns;
	pid_t inner_pid, inner_tid;
};

/* Of pid_t: the threads of a process, or with pid 0 of all processes. */
GArray *qp_proc_threads(pid_t pid);
bool qp_proc_read_thread(pid_t tid, struct qp_proc_thread *thread);
/* The inode of a thread's PID namespace, or with tid 0 of ours; 0 if it cannot be seen. */
uint64_t qp_proc_pid_ns(pid_t tid);
