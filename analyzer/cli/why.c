/* qprof why: chooses a call, and prints where its time went. */
#include "analyzer/output/why.h"

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/output/remarks.h"
#include "analyzer/output/sentences.h"
#include "analyzer/store/selection.h"

struct question {
	char *function, *call, *at, *host;
	uint64_t number; /* 0: none was given */
	struct qp_bound time;
};

static void clear_question(struct question *question)
{
	g_free(question->function);
	g_free(question->call);
	g_free(question->at);
	g_free(question->host);
}

static bool interpret(const struct qp_reader *reader, struct question *question, GError **error)
{
	const GArray *tids = reader->selection.tids;
	if (!question->function && !(question->at && tids && tids->len == 1))
		return qp_fail_usage(error,
				     "name the function with --function NAME; "
				     "'qprof report --sort max' lists those with slow calls");
	if (question->call && (question->at || question->host))
		return qp_fail_usage(error,
				     "--call names a call by itself: leave out --at and --host");
	guint64 number = 0;
	if (question->call &&
	    !g_ascii_string_to_unsigned(question->call, 10, 1, G_MAXUINT64, &number, NULL))
		return qp_fail_usage(error,
				     "--call takes a call's number, counted from 1, not '%s'",
				     question->call);
	question->number = number;
	struct qp_selection range = { 0 };
	bool parsed = qp_selection_set_range(&range, question->at, NULL, error);
	question->time = range.begin;
	return parsed;
}

static bool parse(struct qp_reader *reader, struct question *question, int argc, char **argv,
		  GError **error)
{
	const GOptionEntry options[] = {
		{ "function", 'f', 0, G_OPTION_ARG_FILENAME, &question->function,
		  "The function or named block; its slowest call is explained", "NAME" },
		{ "call", 'c', 0, G_OPTION_ARG_STRING, &question->call,
		  "Explain this call instead, counted from 1", "N" },
		{ "at", 0, 0, G_OPTION_ARG_STRING, &question->at,
		  "Explain the call that is open at this time instead", "TIME" },
		{ "host", 0, 0, G_OPTION_ARG_FILENAME, &question->host,
		  "Choose among the calls on this host", "NAME" },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.arguments = "[TRACE...] --function NAME",
		.summary = "Says why a call was slow: it follows each wait to the code that caused "
			   "it.",
		.options = options,
	};
	return qp_reader_parse(reader, &usage, argc, argv, error) &&
	       interpret(reader, question, error);
}

static void print(const struct qp_reader *reader, const struct qp_why *why)
{
	if (reader->format == QP_FORMAT_JSON) {
		struct qp_json_writer json = qp_json_begin(stdout);
		qp_json_write_members(&json, qp_why_json(why));
		qp_json_end(&json);
	} else if (reader->format == QP_FORMAT_CSV) {
		qp_why_print_csv(why, stdout);
	} else {
		qp_why_print_text(why, reader->limit, stdout);
	}
}

static bool answer(const struct qp_reader *reader, const struct question *question, GError **error)
{
	g_autoptr(qp_store) store = qp_store_read(reader, QP_OUTLINE_PLAN, error);
	if (!store)
		return false;
	const struct qp_profile *profile = store->profile;
	qp_profile_warn(profile);
	struct qp_call_choice choice = { NULL, question->number, question->time,
					 .host = question->host };
	g_auto(qp_why) why = { 0 };
	if (!question->function) {
		choice.tid = g_array_index(reader->selection.tids, int32_t, 0);
		if (!qp_why_ask_wait(store, &choice, &why, error))
			return false;
	} else if (!qp_profile_check_not_empty(profile, error) ||
		   !qp_profile_check_has_functions(profile, error) ||
		   !(choice.row = qp_profile_find(profile, question->function, error)) ||
		   !qp_why_ask(store, &choice, &why, error)) {
		return false;
	}
	g_autofree char *warning = qp_why_overhead_warning(&why);
	if (warning)
		qp_warn("%s", warning);
	print(reader, &why);
	return qp_output_finish(stdout, error);
}

static bool run(int argc, char **argv, GError **error)
{
	g_auto(qp_reader) reader = { 0 };
	struct question question = { 0 };
	bool answered =
		parse(&reader, &question, argc, argv, error) && answer(&reader, &question, error);
	clear_question(&question);
	return answered;
}

static const struct qp_command why_command = {
	"why", "Say why a call was slow, across threads, processes and CPUs", 22, run
};
QP_COMMAND(why_command);
