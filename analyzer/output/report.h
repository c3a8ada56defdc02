/* A report: one view of a trace, with its heading, footnotes and warnings. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/store/store.h"

struct qp_report_options {
	const struct qp_view *view;
	const char *function; /* for a view that takes one */
	enum qp_format format;
	const char *sort; /* or NULL */
	size_t limit;     /* 0: all rows */
	bool all_threads; /* also those of other programs than the recorded one */
};

/* Of struct qp_view, by name. The caller unrefs it. */
GPtrArray *qp_views(void);

struct qp_report;

/* Borrows the options' strings. */
struct qp_report *qp_report_create(const struct qp_report_options *options, GError **error);
void qp_report_destroy(struct qp_report *report); /* accepts NULL */
typedef struct qp_report qp_report;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_report, qp_report_destroy)

/* A qp_prepare_model, whose data is the report. */
void qp_report_prepare(void *report, struct qp_model *model);
bool qp_report_print(const struct qp_report *report, const struct qp_profile *profile, FILE *out,
		     GError **error);

/* Writes a JSON object with the first rows of a view that has `sum`, and nothing else. */
bool qp_report_list(const struct qp_view *view, const struct qp_store *store, size_t limit,
		    FILE *out, GError **error);
