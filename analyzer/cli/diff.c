/* qprof diff: compares two recordings, and can fail a build on a slowdown. */
#include "analyzer/query/diff.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/diff_print.h"
#include "analyzer/output/remarks.h"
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
		  int argc, char **argv, GError **error)
{
	g_autofree char *fail_above = NULL;
	g_autofree char *metric = NULL;
	g_autofree char *noise = NULL;
	g_autofree char *min_change = NULL;
	const GOptionEntry entries[] = {
		{ "fail-above", 0, 0, G_OPTION_ARG_STRING, &fail_above,
		  "Exit with 1 if a function's time grew by more", "PERCENT" },
		{ "metric", 0, 0, G_OPTION_ARG_STRING, &metric,
		  "total (the default), self, running, ready or blocked", "TIME" },
		{ "noise", 0, 0, G_OPTION_ARG_STRING, &noise,
		  "Hide smaller changes (default " G_STRINGIFY(QP_DEFAULT_NOISE_PERCENT) ")",
		  "PERCENT" },
		{ "min-change", 0, 0, G_OPTION_ARG_STRING, &min_change,
		  "Ignore shorter changes (default 1ms, or 0.1% of the run)", "DURATION" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, all, "Show the noise too", NULL },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.arguments = "OLD NEW",
		.summary = "Shows what changed between two traces, also across a rebuild.",
		.options = entries,
	};
	if (!qp_reader_parse(reader, &usage, argc, argv, error))
		return false;
	if (g_strv_length(reader->paths) != 2)
		return qp_fail_usage(error, "name two traces, as in 'qprof diff qprof.data.old "
					    "qprof.data'");
	*options = (struct qp_diff_options){ qp_diff_metric_find(metric, error),
					     QP_DEFAULT_NOISE_PERCENT, min_change != NULL,
					     .has_gate = fail_above != NULL };
	return options->metric && parse_percent("--noise", noise, &options->noise_percent, error) &&
	       parse_percent("--fail-above", fail_above, &options->fail_above_percent, error) &&
	       (!min_change || qp_duration_parse(min_change, &options->min_change_ns, error));
}

static bool read_side(const struct qp_reader *reader, struct qp_pass *pass, GError **error)
{
	if (!qp_reader_read(reader, pass, error))
		return false;
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(pass->profile);
	QP_FOR_EACH(const char, warning, warnings)
		qp_warn("%s: %s", pass->paths[0], warning);
	return pass->profile->rows->len ||
	       qp_fail(error, "%s: %s", pass->paths[0], qp_profile_why_no_functions(pass->profile));
}

static bool run(int argc, char **argv, GError **error)
{
	g_auto(qp_reader) reader = { 0 };
	struct qp_diff_options options;
	gboolean all = FALSE;
	if (!parse(&reader, &options, &all, argc, argv, error))
		return false;
	const char *const old_paths[] = { reader.paths[0], NULL };
	const char *const new_paths[] = { reader.paths[1], NULL };
	g_auto(qp_pass) old = { .parallel = true, .paths = old_paths };
	g_auto(qp_pass) new = { .parallel = true, .paths = new_paths };
	if (!read_side(&reader, &old, error) || !read_side(&reader, &new, error))
		return false;
	if (old.profile->scheduler != new.profile->scheduler)
		qp_warn("the scheduler sources differ (%s, then %s), so time may seem to move from "
			"one state to another",
			qp_scheduler_name(old.profile->scheduler),
			qp_scheduler_name(new.profile->scheduler));

	g_auto(qp_diff) diff = { 0 };
	qp_diff_init(&diff, old.profile, new.profile, &options);
	qp_diff_print(&diff, reader.format, all, reader.limit, stdout);
	return qp_output_finish(stdout, error) && qp_diff_check_gate(&diff, error);
}

static const struct qp_command diff_command = {
	"diff", "Compare two traces, or fail a build that became slower", 40, run
};
QP_COMMAND(diff_command);
