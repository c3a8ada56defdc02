/* qprof report: reads a recording once, and prints the chosen view. */
#include "analyzer/output/report.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"

/* Where GLib puts one view's option. */
struct choice {
	const struct qp_view *view;
	gboolean chosen;
	char *function;
};

static void clear_choice(gpointer data)
{
	g_free(((struct choice *)data)->function);
}

static void add_view_options(GArray *choices, GArray *entries)
{
	g_autoptr(GPtrArray) views = qp_views();
	g_array_set_clear_func(choices, clear_choice);
	g_array_set_size(choices, views->len);
	for (guint i = 0; i < views->len; i++) {
		struct choice *choice = &g_array_index(choices, struct choice, i);
		const struct qp_view *view = choice->view = views->pdata[i];
		GOptionEntry entry = { view->name,      0,          0,   G_OPTION_ARG_NONE,
				       &choice->chosen, view->help, NULL };
		if (view->takes_function) {
			entry.arg = G_OPTION_ARG_FILENAME;
			entry.arg_data = &choice->function;
			entry.arg_description = "FUNCTION";
		}
		g_array_append_val(entries, entry);
	}
}

static bool choose_view(const GArray *choices, struct qp_report_options *options, GError **error)
{
	for (guint i = 0; i < choices->len; i++) {
		const struct choice *choice = &g_array_index(choices, struct choice, i);
		if (!choice->chosen && !choice->function)
			continue;
		if (options->view)
			return qp_fail_usage(error, "--%s and --%s are different views: choose one",
					     options->view->name, choice->view->name);
		options->view = choice->view;
		options->function = choice->function;
	}
	if (!options->view)
		options->view = &qp_functions_view;
	return true;
}

static bool run(char **argv, GError **error)
{
	g_autofree char *sort = NULL;
	g_autoptr(GArray) choices = g_array_new(FALSE, TRUE, sizeof(struct choice));
	g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
	add_view_options(choices, entries);
	GOptionEntry sort_entry = {
		"sort",  's',
		0,       G_OPTION_ARG_STRING,
		&sort,   "By total, self, calls, running, ready, blocked, p99, max, ...",
		"COLUMN"
	};
	g_array_append_val(entries, sort_entry);
	gboolean all_threads = FALSE;
	GOptionEntry all_entry = QP_ALL_THREADS_OPTION(&all_threads);
	g_array_append_val(entries, all_entry);
	struct qp_reader_usage usage = {
		.summary = "Shows how long each function ran, was ready and was blocked.",
		.options = &g_array_index(entries, GOptionEntry, 0),
	};
	g_auto(qp_reader) reader = { 0 };
	if (!qp_reader_parse(&reader, &usage, argv, error))
		return false;

	struct qp_report_options options = { .format = reader.format,
					     .sort = sort,
					     .limit = reader.limit,
					     .all_threads = all_threads };
	if (!choose_view(choices, &options, error))
		return false;
	g_autoptr(qp_report) report = qp_report_create(&options, error);
	g_auto(qp_pass) pass = { .prepare = qp_report_prepare, .data = report, .parallel = true };
	return report && qp_reader_read(&reader, &pass, error) &&
	       qp_report_print(report, pass.profile, stdout, error);
}

static const struct qp_command report_command = {
	"report", "Show running, ready and blocked time for each function or thread", 20, run
};
QP_COMMAND(report_command);
