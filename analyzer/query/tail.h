/*
 * Explains many slow calls together, and sets each cause beside what it takes in typical calls. The
 * causes add up to the slow calls' time. Threads whose names differ only in numbers count as one,
 * so that a pool of workers does not split a cause.
 */
#pragma once
#include "analyzer/query/call_set.h"
#include "analyzer/query/why.h"

struct qp_tail_cause {
	struct qp_cause cause;              /* summed over the slow calls */
	uint64_t calls;                     /* the slow ones in which it occurs */
	const struct qp_chosen_call *worst; /* the one of which it took most */
	uint64_t worst_ns;
	/* Its mean in a typical call, and how much more that in a slow one is. */
	int64_t typical_ns, extra_ns;
};

struct qp_tail {
	struct qp_call_set set;
	/* The sum of the slow calls' explanations. Its call is the slowest, with no tags. */
	struct qp_why why;
	struct qp_times total, typical_total;
	GPtrArray *causes; /* most extra time first */

	/* How much longer the mean slow call is than the mean typical one, which may be none. */
	int64_t extra_ns, extra_ns_by_kind[QP_CAUSE_KIND_COUNT];
	enum qp_cause_kind largest_kind; /* of that extra time */
	/* The innermost function that has most of it with its callees, but not alone; or NULL. */
	struct qp_function *place;
	int64_t place_extra_ns;
};

/* As qp_call_set_choose(), but it fails if there are fewer calls than were asked for. */
bool qp_tail_ask(const struct qp_store *store, const struct qp_call_filter *filter,
		 struct qp_tail *tail, GError **error);
void qp_tail_clear(struct qp_tail *tail);
typedef struct qp_tail qp_tail;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_tail, qp_tail_clear)
