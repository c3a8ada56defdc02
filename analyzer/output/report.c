#include "analyzer/output/report.h"

#include <string.h>

#include "analyzer/output/dropped.h"
#include "analyzer/output/remarks.h"
#include "analyzer/store/bystanders.h"

QP_DECLARE_REGISTRY(qp_views);

struct qp_report {
	struct qp_report_options options;
	GPtrArray *states;
};

static int compare_views(gconstpointer left, gconstpointer right)
{
	return strcmp((*(const struct qp_view *const *)left)->name,
		      (*(const struct qp_view *const *)right)->name);
}

GPtrArray *qp_views(void)
{
	GPtrArray *views = g_ptr_array_new();
	for (const void *const *view = __start_qp_views; view != __stop_qp_views; view++)
		g_ptr_array_add(views, (gpointer)*view);
	g_ptr_array_sort(views, compare_views);
	return views;
}

static void destroy_borrowed_sums(gpointer data)
{
	g_clear_pointer(&((struct qp_host_sums *)data)->sums, g_ptr_array_unref);
	g_free(data);
}

static void destroy_sums(gpointer data)
{
	qp_host_store_destroy(((struct qp_host_sums *)data)->store);
	destroy_borrowed_sums(data);
}

struct qp_report *qp_report_create(const struct qp_report_options *options, GError **error)
{
	const struct qp_view *view = options->view;
	if (options->sort && !view->columns) {
		qp_fail_usage(error, "the %s view has an order of its own: leave out --sort",
			      view->name);
		return NULL;
	}
	if (options->sort && !qp_columns_check_key(view->columns, options->sort, error))
		return NULL;
	struct qp_report *report = g_new(struct qp_report, 1);
	*report = (struct qp_report){ *options, g_ptr_array_new_with_free_func(
							view->sum ? destroy_sums : view->destroy) };
	return report;
}

void qp_report_destroy(struct qp_report *report)
{
	if (!report)
		return;
	g_ptr_array_unref(report->states);
	g_free(report);
}

void qp_report_prepare(void *data, struct qp_model *model)
{
	struct qp_report *report = data;
	const struct qp_view *view = report->options.view;
	if (view->sum) {
		struct qp_host_sums host = { .store = qp_host_store_create(
						     model, &(struct qp_store_plan){ 0 }) };
		g_ptr_array_add(report->states, g_memdup2(&host, sizeof(host)));
	} else if (view->observe) {
		g_ptr_array_add(report->states, view->observe(model));
	}
}

static bool finish(const struct qp_view *view, void *state, GError **error)
{
	if (view->sum) {
		struct qp_host_sums *host = state;
		if (!qp_host_store_finish(host->store, error))
			return false;
		host->sums = view->sum(host->store);
	}
	return !view->finish || view->finish(state, error);
}

size_t qp_output_begin_list(const struct qp_output *output, const char *key, size_t rows)
{
	size_t kept = output->json_limit ? MIN(rows, output->json_limit) : rows;
	if (output->json_limit)
		qp_json_write(output->json, "left_out", qp_json_count(rows - kept));
	qp_json_begin_list(output->json, key);
	return kept;
}

bool qp_view_needs_functions(const struct qp_output *output, GError **error)
{
	return qp_profile_check_has_functions(output->profile, error);
}

static void write_threads(struct qp_json_writer *json, const struct qp_profile *profile,
			  const char *sort)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_model, model, profile->models)
		QP_FOR_EACH(struct qp_thread, thread, qp_model_threads(model))
			g_hash_table_insert(hosts, thread, qp_model_facts(model)->host);
	g_autoptr(qp_table) table = qp_thread_table(profile, sort);
	qp_json_begin_list(json, "threads");
	for (size_t i = 0; i < qp_table_length(table); i++) {
		const struct qp_thread *thread = qp_table_subject(table, i);
		json_t *object = qp_json_thread(profile->symbolizer, thread);
		json_object_set_new(object, "host",
				    qp_json_text(g_hash_table_lookup(hosts, thread)));
		qp_json_write_element(json, object);
	}
}

static void print_json(const struct qp_report *report, struct qp_output *output)
{
	const struct qp_profile *profile = output->profile;
	const struct qp_facts *facts = qp_model_facts(profile->models->pdata[0]);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(profile);
	g_autoptr(GPtrArray) footnotes = qp_profile_footnotes(profile);
	struct qp_json_writer json = qp_json_begin(output->file);
	qp_json_write(&json, "scheduler", json_string(qp_scheduler_name(profile->scheduler)));
	qp_json_write(&json, "lost_events", qp_json_count(profile->lost_events));
	qp_json_write(&json, "clock", qp_json_text(facts->clock));
	qp_json_write(&json, "begin_ns", qp_json_count(profile->begin_ns));
	qp_json_write(&json, "end_ns", qp_json_count(profile->end_ns));
	qp_json_write(&json, "warnings", qp_json_texts(warnings));
	qp_json_write(&json, "notes", qp_json_texts(footnotes));
	write_threads(&json, profile, output->sort);

	g_autoptr(qp_table) functions = qp_function_table(profile, output->sort);
	qp_json_begin_list(&json, "functions");
	for (size_t i = 0; i < qp_table_length(functions); i++)
		qp_json_write_element(&json, qp_json_function(qp_table_subject(functions, i)));
	qp_dropped_write_json(&json, profile);
	output->json = &json;
	report->options.view->print(output, report->states);
	output->json = NULL;
	qp_json_end(&json);
}

static void print_text(const struct qp_report *report, const struct qp_output *output)
{
	g_autofree char *heading = qp_profile_heading(output->profile);
	qp_print_paragraph(output->file, heading);
	fputc('\n', output->file);
	report->options.view->print(output, report->states);

	g_autoptr(GPtrArray) footnotes = qp_profile_footnotes(output->profile);
	if (footnotes->len)
		fputc('\n', output->file);
	QP_FOR_EACH(const char, footnote, footnotes)
		qp_print_paragraph(output->file, footnote);
}

/* The table of functions gives way to that of threads if it would be empty. */
static bool lists_threads(const struct qp_report_options *options, const struct qp_profile *profile)
{
	return options->view == &qp_threads_view ||
	       (options->view == &qp_functions_view && options->format == QP_FORMAT_TEXT &&
		!profile->rows->len);
}

bool qp_report_print(const struct qp_report *report, const struct qp_profile *profile, FILE *out,
		     GError **error)
{
	const struct qp_report_options *options = &report->options;
	struct qp_output output = { profile, options->format, out, .sort = options->sort,
				    .limit = options->limit };
	/* A view may add a warning as it finishes. */
	QP_FOR_EACH(void, state, report->states)
		if (!finish(options->view, state, error))
			return false;
	qp_profile_warn(profile);
	if (!qp_profile_check_not_empty(profile, error))
		return false;
	if (options->view->takes_function) {
		if (!qp_view_needs_functions(&output, error))
			return false;
		output.subject = qp_profile_find(profile, options->function, error);
		if (!output.subject)
			return false;
	}
	if (options->view->check && !options->view->check(&output, error))
		return false;

	unsigned bystanders = lists_threads(options, profile) && !options->all_threads
				      ? qp_profile_deselect_bystanders(profile)
				      : 0;
	if (options->format == QP_FORMAT_JSON)
		print_json(report, &output);
	else if (options->format == QP_FORMAT_TEXT)
		print_text(report, &output);
	else
		options->view->print(&output, report->states);
	if (options->format == QP_FORMAT_TEXT)
		qp_print_bystanders(out, bystanders);
	return qp_output_finish(out, error);
}

bool qp_report_list(const struct qp_view *view, const struct qp_store *store, size_t limit,
		    FILE *out, GError **error)
{
	struct qp_output output = { store->profile, QP_FORMAT_JSON, out, .json_limit = limit };
	if (!view->check(&output, error))
		return false;
	g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func(destroy_borrowed_sums);
	QP_FOR_EACH(struct qp_host_store, host, store->hosts)
		g_ptr_array_add(states, g_memdup2(&(struct qp_host_sums){ host, view->sum(host) },
						  sizeof(struct qp_host_sums)));
	struct qp_json_writer json = qp_json_begin(out);
	output.json = &json;
	view->print(&output, states);
	qp_json_end(&json);
	return true;
}
