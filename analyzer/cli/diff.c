/* qprof diff: compares a recording with earlier ones, and can fail a build on a slowdown. */
#include "analyzer/query/diff.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/diff_print.h"
#include "analyzer/output/remarks.h"
#include "common/containers.h"
#include "common/duration.h"

#define MAX_PERCENT 1e12

static bool parse_percent(const char *option, const char *text, double *percent, GError **error)
{
	if (!text)
		return true;
	char *end;
	*percent = g_ascii_strtod(text, &end);
	return (end != text && !end[*end == '%'] && *percent >= 0 && *percent <= MAX_PERCENT) ||
	       qp_fail_usage(error, "%s takes a percentage such as 10 or 2.5, not '%s'", option,
			     text);
}

static bool parse(struct qp_reader *reader, struct qp_diff_options *options, gboolean *all,
		  char **argv, GError **error)
{
	g_autofree char *fail_above = NULL;
	g_autofree char *metric = NULL;
	g_autofree char *noise = NULL;
	g_autofree char *min_change = NULL;
	const GOptionEntry entries[] = {
		{ "fail-above", 0, 0, G_OPTION_ARG_STRING, &fail_above,
		  "Exit with 1 if a function's time grew by more", "PERCENT" },
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric,
		  "total (the default), self, running, ready, blocked, mean, p50 or p99", "TIME" },
		{ "noise", 0, 0, G_OPTION_ARG_STRING, &noise,
		  "Hide smaller changes (default " G_STRINGIFY(QP_DEFAULT_NOISE_PERCENT) ")",
		  "PERCENT" },
		{ "min-change", 0, 0, G_OPTION_ARG_STRING, &min_change,
		  "Ignore shorter changes (default 1ms, or 0.1% of the run)", "DURATION" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, all, "Show the noise too", NULL },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.arguments = "OLD... NEW",
		.summary = "Shows what changed between two traces, also across a rebuild.",
		.options = entries,
	};
	if (!qp_reader_parse(reader, &usage, argv, error))
		return false;
	if (g_strv_length(reader->paths) < 2)
		return qp_fail_usage(error, "name two traces, as in 'qprof diff qprof.data.old "
					    "qprof.data'");
	*options = (struct qp_diff_options){ qp_diff_metric_find(metric, error),
					     QP_DEFAULT_NOISE_PERCENT, min_change != NULL,
					     .has_gate = fail_above != NULL };
	return options->metric && parse_percent("--noise", noise, &options->noise_percent, error) &&
	       parse_percent("--fail-above", fail_above, &options->fail_above_percent, error) &&
	       (!min_change || qp_duration_parse(min_change, &options->min_change_ns, error));
}

/* What one trace's figures point into. */
struct reading {
	const char *paths[2];
	struct qp_spreads *spreads;
	struct qp_pass pass;
};

static void clear_reading(gpointer data)
{
	struct reading *reading = data;
	qp_pass_clear(&reading->pass);
	qp_spreads_destroy(reading->spreads);
}

static bool read_trace(const struct qp_reader *reader, const char *path,
		       const struct qp_diff_metric *metric, struct reading *reading, GError **error)
{
	struct qp_pass *pass = &reading->pass;
	reading->paths[0] = path;
	reading->spreads = qp_spreads_create(metric);
	*pass = (struct qp_pass){ qp_spreads_prepare, reading->spreads, .parallel = true,
				  .paths = reading->paths };
	if (!qp_reader_read(reader, pass, error))
		return false;
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(pass->profile);
	QP_FOR_EACH(const char, warning, warnings)
		qp_warn("%s: %s", path, warning);
	return pass->profile->rows->len ||
	       qp_fail(error, "%s: %s", path, qp_profile_why_no_functions(pass->profile));
}

static void warn_of_sources(const struct qp_diff *diff)
{
	for (unsigned i = 0; i < diff->baseline_count; i++) {
		enum qp_scheduler old = diff->baselines[i].profile->scheduler;
		if (old == diff->new->scheduler)
			continue;
		qp_warn("the scheduler sources differ (%s, then %s), so time may seem to move from "
			"one state to another",
			qp_scheduler_name(old), qp_scheduler_name(diff->new->scheduler));
		return;
	}
}

static bool run(char **argv, GError **error)
{
	g_auto(qp_reader) reader = { 0 };
	struct qp_diff_options options = { 0 };
	gboolean all = FALSE;
	if (!parse(&reader, &options, &all, argv, error))
		return false;
	guint count = g_strv_length(reader.paths);
	g_autoptr(GArray) readings = qp_sparse_create(sizeof(struct reading), clear_reading);
	g_array_set_size(readings, count);
	g_autofree struct qp_diff_trace *traces = g_new(struct qp_diff_trace, count);
	for (guint i = 0; i < count; i++) {
		struct reading *reading = qp_sparse_at(readings, i);
		if (!read_trace(&reader, reader.paths[i], options.metric, reading, error))
			return false;
		traces[i] = (struct qp_diff_trace){ reading->pass.profile, reading->spreads };
	}
	g_auto(qp_diff) diff = { 0 };
	qp_diff_init(&diff, traces, count, &options);
	warn_of_sources(&diff);
	qp_diff_print(&diff, reader.format, all, reader.limit, stdout);
	return qp_output_finish(stdout, error) && qp_diff_check_gate(&diff, error);
}

static const struct qp_command diff_command = {
	"diff", "Compare two traces, or fail a build that became slower", 40, run
};
QP_COMMAND(diff_command);
