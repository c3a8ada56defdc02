/* qprof calls: lists the calls of one function, slowest first. */
#include "analyzer/output/calls.h"

#include "analyzer/cli/call_options.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"

static bool parse(struct qp_reader *reader, struct qp_call_options *options, char **argv,
		  GError **error)
{
	const GOptionEntry entries[] = { QP_CALL_OPTION_ENTRIES(options), { 0 } };
	struct qp_reader_usage usage = {
		.arguments = "[TRACE...] --function NAME",
		.summary = "Lists a function's calls, slowest first, with their states, tags and "
			   "largest cause.",
		.options = entries,
	};
	if (!qp_reader_parse(reader, &usage, argv, error))
		return false;
	if (!options->function)
		return qp_fail_usage(error, "name the function with --function NAME; 'qprof why' "
					    "lists those whose tails cost most");
	return qp_call_options_interpret(options, error);
}

static bool run(char **argv, GError **error)
{
	g_auto(qp_reader) reader = { 0 };
	g_auto(qp_call_options) options = { 0 };
	if (!parse(&reader, &options, argv, error))
		return false;
	/* Whoever asks for a number of calls wants to see them all. */
	if (reader.format == QP_FORMAT_TEXT && !options.filter.slowest)
		options.filter.most = reader.limit;
	g_autoptr(qp_store) store = qp_call_options_read(
		&options, &reader, qp_plan_with_log_of(QP_LOG_PLAN, options.function), error);
	g_auto(qp_call_causes) calls = { 0 };
	if (!store || !qp_call_causes_ask(store, &options.filter, &calls, error))
		return false;
	/* That no call is so slow, or has that tag, is an answer. */
	g_autoptr(GError) reason = NULL;
	if (!qp_call_set_check_not_empty(&calls.set, &reason))
		qp_inform("%s", reason->message);
	qp_calls_print(&calls, reader.format, stdout);
	return qp_output_finish(stdout, error);
}

static const struct qp_command calls_command = {
	"calls", "List a function's calls, slowest first, with their largest causes", 22, run
};
QP_COMMAND(calls_command);
