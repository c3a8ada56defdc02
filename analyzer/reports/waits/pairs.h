/* The waits of a whole trace, summed by who waited where, and who ended it where. */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/reports/waits/ending.h"

struct qp_wait_pair {
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	/* For QP_CAUSE_PREEMPTED, the waker is the thread that had the CPU, and has no stack. */
	struct qp_ending ending;
	const char *syscall;
	bool uninterruptible;

	uint64_t count, ns, max_ns, max_begin_ns;
	bool idle; /* set by qp_mark_idle_waits() */
};

struct qp_wait_pairs {
	struct qp_model *model;
	GPtrArray *pairs;
	/* Private. */
	GHashTable *set, *by_name;
	struct qp_wait_pair *latest;
	bool overflowed;
	GArray *cpus, *requeues;
};

void *qp_wait_pairs_observe(struct qp_model *model);
void qp_wait_pairs_destroy(struct qp_wait_pairs *pairs);

/* Once the model is finished: finds the waits in which a thread had nothing to do. */
void qp_mark_idle_waits(const GPtrArray *pairs);
