/* The figures of finished models, merged across hosts and named. */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/model/thread.h"
#include "analyzer/symbols/symbolizer.h"

/* One function, on however many hosts. */
struct qp_row {
	struct qp_function *function; /* the first host's, with its name */
	const struct qp_figures *figures;
	/* The whole name and the short one, each with its origin if another row has the same. */
	char *full_label, *short_name;
	const char *label;        /* the one of those that text for people shows */
	double hooks_ns;          /* the estimated part of its self time that the hooks took */
	guint index;              /* in the profile's rows */
	struct qp_figures merged; /* private */
};

struct qp_profile {
	const GPtrArray *models;
	struct qp_symbolizer *symbolizer;
	GPtrArray *rows; /* every function that ran or is in a backtrace, in order of appearance */
	/* Rows with no figures, for those that the overhead budget dropped; most called first. */
	GPtrArray *dropped;
	enum qp_scheduler scheduler; /* the weakest host's */
	uint64_t lost_events, lost_scheduler_events;
	uint64_t first_ns, begin_ns, end_ns; /* as in qp_facts, over all hosts */
	bool has_chosen_end;                 /* what lies past the end was never seen */
	GHashTable *by_identity;             /* private */
};

/* Borrows both. */
struct qp_profile *qp_profile_create(const GPtrArray *models, struct qp_symbolizer *symbolizer);
void qp_profile_destroy(struct qp_profile *profile); /* accepts NULL */
typedef struct qp_profile qp_profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_profile, qp_profile_destroy)

/* For a function of any model, also of another reading of the same trace. NULL if it never ran. */
const struct qp_row *qp_profile_row_of(const struct qp_profile *profile,
				       const struct qp_function *function);
/* Hash and compare functions by identity: binary and offset, or a label's name. */
guint qp_function_hash(gconstpointer function);
gboolean qp_function_equal(gconstpointer left, gconstpointer right);

/*
 * The row that the user means: by its label, a pattern (see name_match.h), FILE:NAME or an address.
 * The error lists the close or the ambiguous matches.
 */
const struct qp_row *qp_profile_find(const struct qp_profile *profile, const char *name,
				     GError **error);
/* Of struct qp_row: all that fit in those ways, or have the text in their name. Caller unrefs. */
GPtrArray *qp_profile_search(const struct qp_profile *profile, const char *typed);

/* Of struct qp_thread: those that reports list. The caller unrefs it. */
GPtrArray *qp_model_listed_threads(const struct qp_model *model);
