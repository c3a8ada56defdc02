/*
 * Each thread's stack over time, with the hooks' cost in each stretch. The stack of a wait is
 * always exact. That of a thread that changes it faster than the plan allows is sampled, and marked
 * so.
 */
#pragma once
#include "analyzer/store/schedule.h"

struct qp_stored_stack {
	const struct qp_stack *stack;
	uint64_t fiber;
	bool is_sampled;   /* the thread had other stacks too in this stretch */
	bool is_estimated; /* the thread has no recorded calls, and this is its latest sample */
	/* The hooks took about `hooks_ns` of the `active_ns` in which it did not wait or stall. */
	uint64_t hooks_ns, active_ns;
	struct qp_interval during;
};

void qp_stack_lanes_observe(struct qp_host_store *store);
void qp_stack_lane_finish(struct qp_host_store *store, struct qp_group *group);

/* As the functions of schedule.h. */
bool qp_cut_stack(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  struct qp_interval *piece, struct qp_stored_stack *stack);
