/*
 * Reads the trace again for many chosen calls, with the stacks of all threads kept only while one
 * of those calls is open. That is hardly slower than a report, and exact where it matters.
 */
#pragma once
#include "analyzer/query/call_set.h"
#include "analyzer/query/explain.h"

/* Valid during the visit. */
struct qp_revisit {
	const struct qp_chosen_call *chosen;
	struct qp_store_cursor cursor;
	const struct qp_thread *thread; /* the call's, in the new reading */
};

typedef void qp_visit_again(void *data, const struct qp_revisit *visit);

/*
 * Sorts `calls`, which must not be empty, by time, and visits them in that order. Returns the new
 * reading, which explanations point into.
 */
struct qp_store *qp_revisit_calls(const struct qp_store *store, GPtrArray *calls,
				  qp_visit_again *visit, void *data, GError **error);

static inline void qp_revisit_explain(const struct qp_revisit *visit, struct qp_blame_sum *into)
{
	const struct qp_stored_call *call = &visit->chosen->call;
	qp_explain_through(&visit->cursor, visit->thread, call->fiber, call->during, into);
}
