/* A view is one way for `qprof report` and sink.qprof.report to show a trace. */
#pragma once
#include "analyzer/output/json.h"
#include "analyzer/output/table.h"
#include "analyzer/store/host_store.h"
#include "common/loops.h"

#define QP_DEFAULT_LIMIT 40

struct qp_output {
	const struct qp_profile *profile;
	enum qp_format format;
	FILE *file;
	struct qp_json_writer *json; /* open, if the format is JSON: a view adds its own members */
	const char *sort;            /* a checked key, or NULL */
	size_t limit;
	const struct qp_row *subject; /* the function that the view's argument names */
	size_t json_limit;            /* if not 0, qp_output_begin_list() keeps a list that short */
};

/* Begins a JSON list, and returns how many of its rows to write. "left_out" counts the others. */
size_t qp_output_begin_list(const struct qp_output *output, const char *key, size_t rows);

/* The state of a view that has `sum`. */
struct qp_host_sums {
	struct qp_host_store *store;
	GPtrArray *sums;
};

struct qp_view {
	const char *name; /* its option, and the sink's `view` */
	const char *help;
	bool takes_function;
	const struct qp_column *columns; /* what --sort can name; NULL if it does not apply */

	/* Optional. Makes one model's state, which only that model's thread touches until print. */
	void *(*observe)(struct qp_model *model);
	void (*destroy)(void *state);
	/* Optional, in place of those two, for a view that needs no more than a finished store. */
	GPtrArray *(*sum)(const struct qp_host_store *store);
	bool (*finish)(void *state, GError **error); /* optional; once the model has finished */
	/* Optional: fails, before anything is printed, if the trace lacks what the view needs. */
	bool (*check)(const struct qp_output *output, GError **error);
	/* `states` has one for each of the profile's models. */
	void (*print)(const struct qp_output *output, const GPtrArray *states);
};

#define QP_VIEW(view) QP_REGISTER(qp_views, view)

extern const struct qp_view qp_functions_view, qp_threads_view;
extern const struct qp_column qp_function_columns[];

/* Both sorted as the output asks. The subjects are of struct qp_row and of struct qp_thread. */
struct qp_table *qp_function_table(const struct qp_profile *profile, const char *sort);
struct qp_table *qp_thread_table(const struct qp_profile *profile, const char *sort);

/* A check for views that show nothing but calls. */
bool qp_view_needs_functions(const struct qp_output *output, GError **error);
