/* The waits for locks in a whole trace, summed by lock: who waited where, and who released it. */
#pragma once
#include "analyzer/query/walk.h"

struct qp_lock_time {
	uint64_t ns, count, max_ns, max_begin_ns;
};

/* The threads of one name, at one stack. */
struct qp_lock_place {
	const struct qp_thread *thread; /* that of the longest wait */
	const struct qp_stack *stack;
	bool estimated;
	struct qp_lock_time waited;
};

struct qp_lock {
	int32_t pid;
	uint64_t address;    /* of its futex; 0 stands for all whose address the trace lacks */
	const char *syscall; /* in which it is waited for */
	struct qp_lock_time waited;
	/* Of struct qp_lock_place, longest first. A wait that no thread ended has no releaser. */
	GPtrArray *waiters, *releasers;
};

/* Of struct qp_lock, for the selected threads. If some processes were profiled, only for those. */
GPtrArray *qp_locks_sum(const struct qp_host_store *store);
