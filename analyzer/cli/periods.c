/* qprof periods: how well a function keeps to its period. */
#include "analyzer/output/periods.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/remarks.h"

static bool run(char **argv, GError **error)
{
	g_autofree char *function = NULL;
	g_autofree char *period = NULL;
	g_autofree char *deadline = NULL;
	const GOptionEntry options[] = {
		{ "function", 'f', 0, G_OPTION_ARG_FILENAME, &function,
		  "The function or named block that runs once in a cycle", "NAME" },
		{ "period", 0, 0, G_OPTION_ARG_STRING, &period,
		  "The period that it should keep (default: the one found)", "DURATION" },
		{ "deadline", 0, 0, G_OPTION_ARG_STRING, &deadline,
		  "A cycle must end this long after it is due (default: the period)", "DURATION" },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.arguments = "[TRACE...] --function NAME",
		.summary = "Shows a loop's period and jitter, and which cycles were late.",
		.options = options,
	};
	g_auto(qp_reader) reader = { 0 };
	struct qp_periods_question question = { 0 };
	if (!qp_reader_parse(&reader, &usage, argv, error) ||
	    !qp_option_length("--period", period, &question.period_ns, error) ||
	    !qp_option_length("--deadline", deadline, &question.deadline_ns, error))
		return false;
	if (!function)
		return qp_fail_usage(error, "name the function that runs once in a cycle with "
					    "--function NAME; 'qprof report' lists the functions");

	g_autoptr(qp_store) store = qp_store_read(&reader, (struct qp_store_plan){ 0 }, error);
	if (!store)
		return false;
	qp_profile_warn(store->profile);
	if (!qp_profile_check_not_empty(store->profile, error) ||
	    !qp_profile_check_has_functions(store->profile, error))
		return false;
	question.row = qp_profile_find(store->profile, function, error);
	g_auto(qp_periods) periods = { 0 };
	if (!question.row || !qp_periods_ask(store, &question, &periods, error))
		return false;
	qp_periods_print(&periods, reader.format, reader.limit, stdout);
	return qp_output_finish(stdout, error);
}

static const struct qp_command periods_command = {
	"periods", "Show a loop's period, jitter and missed deadlines", 24, run
};
QP_COMMAND(periods_command);
