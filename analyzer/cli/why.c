/* qprof why: chooses a call, many calls or a wait, and prints where the time went. */
#include "analyzer/output/why.h"

#include "analyzer/cli/call_options.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/remarks.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/slow_functions.h"
#include "analyzer/output/tail.h"
#include "analyzer/query/late.h"
#include "analyzer/store/selection.h"

struct question {
	struct qp_call_options calls;
	char *call, *at, *period;
	gboolean late;
	struct qp_call_choice choice;
	char *command; /* as it was typed */
};

static void clear_question(struct question *question)
{
	qp_call_options_clear(&question->calls);
	g_free(question->call);
	g_free(question->at);
	g_free(question->period);
	g_free(question->command);
}

static bool check_options_agree(const struct qp_reader *reader, const struct question *question,
				GError **error)
{
	const struct qp_call_options *calls = &question->calls;
	const GArray *tids = reader->selection.tids;
	bool filters = calls->slowest || calls->slower_than || calls->tags;
	if (question->period && !question->late)
		return qp_fail_usage(error, "--period needs --late");
	if (question->late && filters)
		return qp_fail_usage(
			error,
			"--late explains one cycle: leave out --slowest, --slower-than and --tag");
	if (!calls->function &&
	    (filters || question->late || question->call || (calls->host && !question->at)))
		return qp_fail_usage(error, "name the function with --function NAME; 'qprof why' "
					    "alone lists those whose tails cost most");
	if (!calls->function && question->at && !(tids && tids->len == 1))
		return qp_fail_usage(error,
				     "--at needs --function NAME for a call, or one --tid TID "
				     "for a thread's wait");
	if (question->call && (question->at || calls->host))
		return qp_fail_usage(error,
				     "--call names a call by itself: leave out --at and --host");
	if ((question->call || question->at) && filters)
		return qp_fail_usage(error, "--call and --at name one call: leave out --slowest, "
					    "--slower-than and --tag");
	return true;
}

static bool interpret(struct question *question, GError **error)
{
	guint64 number = 0;
	if (question->call &&
	    !g_ascii_string_to_unsigned(question->call, 10, 1, G_MAXUINT64, &number, NULL))
		return qp_fail_usage(error,
				     "--call takes a call's number, counted from 1, not '%s'",
				     question->call);
	struct qp_selection range = { 0 };
	if (!qp_selection_set_range(&range, question->at, NULL, error))
		return false;
	question->choice =
		(struct qp_call_choice){ NULL, number, range.begin, .host = question->calls.host };
	return qp_call_options_interpret(&question->calls, error);
}

/* The next question is about the same trace and range, but has a format of its own. */
static char *command_of(char **argv)
{
	GString *command = g_string_new("qprof why");
	for (int i = 1; argv[i]; i++) {
		g_autofree char *word = qp_shell_word(argv[i]);
		if (g_str_equal(word, "--format"))
			i++;
		else if (!g_str_has_prefix(word, "--format=") && !g_str_equal(word, "--"))
			g_string_append_printf(command, " %s", word);
	}
	return g_string_free(command, FALSE);
}

static bool parse(struct qp_reader *reader, struct question *question, char **argv, GError **error)
{
	const GOptionEntry options[] = {
		QP_CALL_OPTION_ENTRIES(&question->calls),
		{ "call", 'c', 0, G_OPTION_ARG_STRING, &question->call,
		  "Explain this call, counted from 1, instead of the slowest", "N" },
		{ "at", 0, 0, G_OPTION_ARG_STRING, &question->at,
		  "Explain the call that is open at this time, or else the wait of --tid", "TIME" },
		{ "late", 0, 0, G_OPTION_ARG_NONE, &question->late,
		  "Explain why a cycle of a periodic function began late", NULL },
		{ "period", 0, 0, G_OPTION_ARG_STRING, &question->period,
		  "The period for --late (default: the one found)", "DURATION" },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.arguments = "[TRACE...] [--function NAME]",
		.summary =
			"Says why a function's slowest call, or many of its calls, were slow: it\n"
			"follows each wait to the code that caused it. With no function, it lists\n"
			"those whose tails cost most.",
		.options = options,
	};
	question->command = command_of(argv);
	return qp_reader_parse(reader, &usage, argv, error) &&
	       check_options_agree(reader, question, error) && interpret(question, error);
}

static void warn_of_overhead(const struct qp_why *why)
{
	g_autofree char *warning = qp_why_overhead_warning(why);
	if (warning)
		qp_warn("%s", warning);
}

static void print_json(json_t *members)
{
	struct qp_json_writer json = qp_json_begin(stdout);
	qp_json_write_members(&json, members);
	qp_json_end(&json);
}

static void print(const struct qp_reader *reader, const struct qp_why *why)
{
	warn_of_overhead(why);
	if (reader->format == QP_FORMAT_JSON)
		print_json(qp_why_json(why));
	else if (reader->format == QP_FORMAT_CSV)
		qp_why_print_csv(why, stdout);
	else
		qp_why_print_text(why, reader->limit, stdout);
}

static bool explain_call(const struct qp_reader *reader, struct question *question, GError **error)
{
	struct qp_call_options *calls = &question->calls;
	struct qp_store_plan plan = QP_OUTLINE_PLAN;
	g_autoptr(qp_store) store = qp_call_options_read(
		calls, reader, calls->tags ? qp_plan_with_log_of(plan, calls->function) : plan,
		error);
	question->choice.row = calls->filter.row;
	g_auto(qp_why) why = { 0 };
	if (!store ||
	    (calls->tags &&
	     !qp_call_choice_by_filter(store, &calls->filter, &question->choice, error)) ||
	    !qp_why_ask(store, &question->choice, &why, error))
		return false;
	print(reader, &why);
	return true;
}

static bool explain_delay(const struct qp_reader *reader, struct question *question, GError **error)
{
	struct qp_periods_question loop = { 0 };
	if (!qp_option_length("--period", question->period, &loop.period_ns, error))
		return false;
	g_autoptr(qp_store) store =
		qp_call_options_read(&question->calls, reader, QP_OUTLINE_PLAN, error);
	loop.row = question->calls.filter.row;
	g_auto(qp_periods) periods = { 0 };
	g_auto(qp_why) why = { 0 };
	if (!store || !qp_periods_ask(store, &loop, &periods, error) ||
	    !qp_why_ask_late(store, &periods, &question->choice, &why, error))
		return false;
	print(reader, &why);
	return true;
}

static bool explain_tail(const struct qp_reader *reader, struct question *question, GError **error)
{
	struct qp_call_options *calls = &question->calls;
	g_autoptr(qp_store) store = qp_call_options_read(
		calls, reader, qp_plan_with_log_of(QP_LOG_PLAN, calls->function), error);
	g_auto(qp_tail) tail = { 0 };
	if (!store || !qp_tail_ask(store, &calls->filter, &tail, error))
		return false;
	warn_of_overhead(&tail.why);
	if (reader->format == QP_FORMAT_JSON)
		print_json(qp_tail_json(&tail));
	else if (reader->format == QP_FORMAT_CSV)
		qp_tail_print_csv(&tail, stdout);
	else
		qp_tail_print_text(&tail, reader->limit, stdout);
	return true;
}

static bool explain_wait(const struct qp_reader *reader, struct question *question, GError **error)
{
	g_autoptr(qp_store) store = qp_store_read(reader, QP_OUTLINE_PLAN, error);
	if (!store)
		return false;
	qp_profile_warn(store->profile);
	question->choice.tid = g_array_index(reader->selection.tids, int32_t, 0);
	g_auto(qp_why) why = { 0 };
	if (!qp_why_ask_wait(store, &question->choice, &why, error))
		return false;
	print(reader, &why);
	return true;
}

static bool list_tails(const struct qp_reader *reader, const struct question *question,
		       GError **error)
{
	g_autoptr(qp_store) store = qp_store_read(reader, (struct qp_store_plan){ 0 }, error);
	if (!store)
		return false;
	qp_profile_warn(store->profile);
	if (!qp_profile_check_not_empty(store->profile, error))
		return false;
	g_autoptr(GArray) functions = qp_slow_functions_find(store, error);
	if (!functions)
		return false;
	struct qp_output output = { store->profile, reader->format, stdout,
				    .limit = reader->limit };
	qp_slow_functions_print(&output, functions, question->command);
	return true;
}

static bool answer(const struct qp_reader *reader, struct question *question, GError **error)
{
	if (!question->calls.function)
		return question->at ? explain_wait(reader, question, error)
				    : list_tails(reader, question, error);
	if (question->late)
		return explain_delay(reader, question, error);
	return qp_call_filter_ranks(&question->calls.filter)
		       ? explain_tail(reader, question, error)
		       : explain_call(reader, question, error);
}

static bool run(char **argv, GError **error)
{
	g_auto(qp_reader) reader = { 0 };
	struct question question = { 0 };
	bool answered = parse(&reader, &question, argv, error) &&
			answer(&reader, &question, error) && qp_output_finish(stdout, error);
	clear_question(&question);
	return answered;
}

static const struct qp_command why_command = {
	"why", "Say why calls were slow, across threads, processes and CPUs", 22, run
};
QP_COMMAND(why_command);
