/* The waits of a whole trace, summed by who waited where, and who ended the wait where. */
#pragma once
#include "analyzer/query/walk.h"

/* Past this many sums, a new one is not split by who ended the wait or had the CPU. */
#define QP_MAX_WAITS 200000

struct qp_wait {
	/*
	 * That of the longest. The others differ at most in which thread of that name is `other`,
	 * and unless they are blocked, in which is `thread`.
	 */
	struct qp_blame blame;
	uint64_t count, ns, max_ns, max_begin_ns;
	struct qp_faults faults;
	bool idle;        /* the thread had nothing to do */
	bool lacks_other; /* because of QP_MAX_WAITS */

	/* Private. */
	bool holds_up_another;
	uint64_t holding_up_ns;
	struct qp_interval latest;
	const struct qp_thread *latest_thread;
};

/* Of struct qp_wait, for the selected threads. Their functions must have been named. */
GPtrArray *qp_waits_sum(const struct qp_host_store *store);
/* Only the blocked ones, which hold all that are idle. */
GPtrArray *qp_waits_sum_blocked(const struct qp_host_store *store);

/* For waits.c: sets `idle` as far as a thread's own waits and calls show it. */
void qp_mark_idle_waits(const GPtrArray *waits);
/* Whether only the system call, and no recorded call, shows that it waits for requests. */
bool qp_wait_is_an_event_loops(const struct qp_blame *blame);
