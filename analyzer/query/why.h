/* Finds the call that a question means, and explains it. */
#pragma once
#include "analyzer/query/calls.h"
#include "analyzer/query/explain.h"

struct qp_why {
	const struct qp_profile *profile;
	const struct qp_row *row;
	struct qp_call_in_context found;
	struct qp_explanation *explanation;
	struct qp_store *part; /* private: what the explanation points into, or NULL */
};

/* The store must have the outline plan, and outlive the answer. Start that as all zeroes. */
bool qp_why_ask(const struct qp_store *store, const struct qp_call_choice *choice,
		struct qp_why *why, GError **error);
void qp_why_clear(struct qp_why *why);
typedef struct qp_why qp_why;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_why, qp_why_clear)

/* Of the call's host. */
static inline const struct qp_facts *qp_why_facts(const struct qp_why *why)
{
	return qp_model_facts(why->profile->models->pdata[why->found.host]);
}
