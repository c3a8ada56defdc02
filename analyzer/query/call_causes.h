/* A function's calls, slowest first, each with the largest cause that its explanation has. */
#pragma once
#include "analyzer/query/revisit.h"

struct qp_largest_cause {
	/* Calls share it, so its time is not this call's, and it has no waiters. NULL: no length.
	 */
	const struct qp_cause *cause;
	uint64_t ns;
};

struct qp_call_causes {
	struct qp_call_set set;
	struct qp_largest_cause *largest; /* for each of the set's slow calls */

	/* Private. */
	GHashTable *causes;
	struct qp_store *part;
};

/* As qp_call_set_choose(). There may be no call. */
bool qp_call_causes_ask(const struct qp_store *store, const struct qp_call_filter *filter,
			struct qp_call_causes *calls, GError **error);
void qp_call_causes_clear(struct qp_call_causes *calls);
typedef struct qp_call_causes qp_call_causes;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_call_causes, qp_call_causes_clear)
