/* The threads that scheduler entries mention. Each batch describes those that it mentions. */
#pragma once
#include "runtime/recorder/perf/batch.h"
#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/perf/rings.h"

#define QP_ROOT_PID_NS UINT64_C(0xEFFFFFFC) /* the kernel's PROC_PID_INIT_INO */

struct qp_known_thread {
	pid_t tid, pid;
	char name[QP_COMM_SIZE];
	uint64_t alias_ns; /* 0: no alias */
	pid_t alias_pid, alias_tid;
	uint64_t own_ns; /* ours, if it is not the root namespace; only `bpf` sets these three */
	pid_t own_pid, own_tid;
	int policy_plus_one, priority_plus_two; /* 0: not known. Priorities start at -1. */
	uint64_t described_in;                  /* a batch's number; set it to 0 after a change */

	/* Its last system call, where it was made, and whether a wait in it was recorded. */
	int64_t syscall;
	uint64_t syscall_address, arguments[3];
	bool waits_in_syscall;
	bool was_seen_in_syscall; /* by a tick */
	bool is_being_woken;
};

struct qp_known_threads {
	GHashTable *by_tid;
	bool ids_are_ours; /* so /proc knows them */
};

void qp_known_threads_init(struct qp_known_threads *threads, bool ids_are_ours);
void qp_known_threads_deinit(struct qp_known_threads *threads);

/* Finds or makes the thread. */
struct qp_known_thread *qp_known_thread(struct qp_known_threads *threads, pid_t tid);
/* Makes a thread that is like its parent. */
struct qp_known_thread *qp_known_thread_fork(struct qp_known_threads *threads,
					     const struct qp_perf_task *task);
void qp_known_thread_forget(struct qp_known_threads *threads, pid_t tid);

void qp_known_thread_rename(struct qp_known_thread *thread, const char *name);
/* Before an entry that mentions the thread. */
void qp_known_thread_describe(struct qp_known_thread *thread, struct qp_batch *batch,
			      const struct qp_perf_record *record);
