/* Sums pieces of time into links, and the links into causes. This is the inside of explain.h. */
#pragma once
#include "analyzer/query/explain.h"

struct qp_blame_sum {
	struct qp_explanation *explanation;
	GHashTable *links, *links_by_name, *threads;
	bool joins_names; /* also with few threads, where a thread is known only by its name */
	uint64_t least_segment_ns; /* a segment that is no longer cannot be among the longest */
	/* If set, it hears of each piece that ends a chain. */
	void (*on_blame)(void *data, const struct qp_link *link, uint64_t ns);
	void *data;
};

/* A sum in which the threads of a pool count as one: those whose names differ only in numbers. */
struct qp_blame_sum *qp_blame_sum_create_for_pools(void);
/* Both accept NULL. */
guint qp_pool_hash(const struct qp_thread *thread);
bool qp_is_same_pool(const struct qp_thread *a, const struct qp_thread *b);
/* Adds those that the link stands for to a set. */
void qp_link_add_blamed_threads(struct qp_thread_set *set, const struct qp_link *link);

/* Adds the time to the link like this one, which is made if need be and returned. */
struct qp_link *qp_blame_sum_add(struct qp_blame_sum *sum, const struct qp_link *like,
				 struct qp_interval during);
/* The same for the whole of another explanation's link. */
struct qp_link *qp_blame_sum_merge(struct qp_blame_sum *sum, const struct qp_link *other);
/* As qp_blame_sum_finish(), however many causes there are. */
struct qp_explanation *qp_blame_sum_close(struct qp_blame_sum *sum);

/* The cause that a link at the end of a chain adds to, with no time yet. */
struct qp_cause qp_cause_of(const struct qp_link *link);
/* Whether two causes are the same, but for their threads and stacks. */
bool qp_causes_are_alike(const struct qp_cause *a, const struct qp_cause *b);

/* A copy in which a stack that did not sleep, and has less than `least_ns`, joins its caller. */
struct qp_explanation *qp_explanation_join_callees(const struct qp_explanation *fine,
						   uint64_t least_ns);

/* Whether the link blames a thread that is known only by its name. */
static inline bool qp_link_blames_a_name(const struct qp_link *link)
{
	const struct qp_blame *blame = &link->blame;
	return blame->kind == QP_CAUSE_PREEMPTED && !blame->other_stack && !blame->other->has_calls;
}
