/*
 * Chooses many calls of one function: the slowest, and beside them a sample of typical ones. It
 * goes through the log of the function's calls, so its memory grows with the chosen calls alone.
 */
#pragma once
#include "analyzer/query/calls.h"

#define QP_MAX_CHOSEN_CALLS 1000000
/* The unit of a share of the calls. */
#define QP_ALL_CALLS 100000000

/* A call has it if its value is that text, or the number that the text spells. */
struct qp_tag_condition {
	char *name, *value;
	bool is_number;
	int64_t number;
};

/* All zeroes but for the row is every call. */
struct qp_call_filter {
	const struct qp_row *row;
	/* These two select the calls that the rest is about. */
	const char *host;
	const GArray *tags; /* of struct qp_tag_condition, or NULL */

	/* With any of these three, only complete calls are chosen, as for a percentile. */
	uint64_t slowest;
	uint64_t slowest_share; /* of QP_ALL_CALLS; the count is rounded down */
	uint64_t slower_than_ns;

	uint64_t most; /* keep only so many of those that qualify; 0: QP_MAX_CHOSEN_CALLS */
};

/* Its thread is one of the store that was asked. */
struct qp_chosen_call {
	struct qp_stored_call call;
	guint host;
	uint64_t number; /* as in calls.h; 0 for a typical call */
	struct qp_tags *tags;
};

/* A value that is much commoner among the slow calls, by more than chance. */
struct qp_common_tag {
	struct qp_tag tag;
	uint64_t slow_calls, other_calls;
	double weight; /* of the evidence */
};

struct qp_call_set {
	const struct qp_profile *profile;
	struct qp_call_filter filter;

	GArray *slow;    /* of struct qp_chosen_call, slowest first */
	GArray *typical; /* the same, sampled from the middle half of the other calls */
	struct qp_chosen_call median; /* of the selected calls; it may have no thread */
	GArray *common_tags;          /* strongest first */

	uint64_t calls;                 /* all of the function's */
	uint64_t selected;              /* the complete ones with the host and the tags */
	uint64_t qualified;             /* more than `slow` has, if `most` cut it */
	uint64_t max_ns;                /* of the selected calls */
	uint64_t incomplete;            /* with the host and the tags */
	uint64_t longest_incomplete_ns; /* of those */
	/* Some calls are known only as sums: numbers are rough, and there is no median call. */
	bool has_folded;
	GPtrArray *tag_names; /* if no call has the tags: some of the names that calls do have */
};

/* With a log, this is all that a choice needs. */
#define QP_LOG_PLAN ((struct qp_store_plan){ .omits_schedule = true })

/*
 * Makes a store log the functions that are likely to have this name, which must outlive the plan.
 * It only saves time: with no log of the function, a choice reads the trace again.
 */
struct qp_store_plan qp_plan_with_log_of(struct qp_store_plan plan, const char *name);

/* The store and what the filter points to must outlive the set. Start that as all zeroes. */
bool qp_call_set_choose(const struct qp_store *store, const struct qp_call_filter *filter,
			struct qp_call_set *set, GError **error);
void qp_call_set_clear(struct qp_call_set *set);
typedef struct qp_call_set qp_call_set;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_call_set, qp_call_set_clear)

/* Fails, with the reason, if no call was chosen. */
bool qp_call_set_check_not_empty(const struct qp_call_set *set, GError **error);

/* Makes the choice mean the slowest call that passes: an incomplete one only if all are. */
bool qp_call_choice_by_filter(const struct qp_store *store, const struct qp_call_filter *filter,
			      struct qp_call_choice *choice, GError **error);

static inline bool qp_call_filter_ranks(const struct qp_call_filter *filter)
{
	return filter->slowest || filter->slowest_share || filter->slower_than_ns;
}

static inline const struct qp_facts *qp_call_set_facts(const struct qp_call_set *set, guint host)
{
	return qp_model_facts(set->profile->models->pdata[host]);
}
