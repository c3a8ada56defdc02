/* Finds the call or the wait that a question means, and explains it. */
#pragma once
#include "analyzer/query/calls.h"
#include "analyzer/query/explain.h"

struct qp_why {
	const struct qp_profile *profile;
	/* NULL for a wait, which `found.call` then describes, with no number and no median. */
	const struct qp_row *row;
	struct qp_call_in_context found;
	struct qp_interval during; /* what was explained, on the call's thread */
	uint64_t period_ns;        /* if not 0, that is the delay before a cycle: see late.h */
	struct qp_explanation *explanation;
	struct qp_store *part; /* private: what the explanation points into, or NULL */
};

/* The store must have the outline plan, and outlive the answer. Start that as all zeroes. */
bool qp_why_ask(const struct qp_store *store, const struct qp_call_choice *choice,
		struct qp_why *why, GError **error);
/* The same for the time off the CPU that holds the choice's time, in the thread that it names. */
bool qp_why_ask_wait(const struct qp_store *store, const struct qp_call_choice *choice,
		     struct qp_why *why, GError **error);
/* The second step of both. `found` must be set; this sets `during` and `explanation`. */
bool qp_why_explain(const struct qp_store *store, struct qp_interval during, struct qp_why *why,
		    GError **error);
void qp_why_clear(struct qp_why *why);
typedef struct qp_why qp_why;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_why, qp_why_clear)

/* Of the call's host. */
static inline const struct qp_facts *qp_why_facts(const struct qp_why *why)
{
	return qp_model_facts(why->profile->models->pdata[why->found.host]);
}
