/*
 * Ranks functions by what their tails cost: the time by which their slowest 1% of calls, or else
 * their slowest call, exceed their median. A caller shares the tails of its callees.
 */
#pragma once
#include "analyzer/store/store.h"

/* With fewer complete calls, a function has no usual length to compare with. */
#define QP_LEAST_CALLS_FOR_TAIL 10

struct qp_slow_function {
	const struct qp_row *row;
	uint64_t slow_calls, tail_ns;
	bool is_one_call; /* the slowest call has most of that time */
	bool is_idle;     /* its slow calls wait for work, so they delay nothing */
};

/*
 * Of struct qp_slow_function, costliest first and the idle ones last. The store needs only the
 * schedule. It fails if no function has a tail.
 */
GArray *qp_slow_functions_find(const struct qp_store *store, GError **error);
