#include "analyzer/reports/waits/why.h"

#include <inttypes.h>

#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/reports/remarks.h"
#include "analyzer/reports/selection.h"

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

static bool interpret(struct question *question, GError **error)
{
	if (!question->function)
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
	return qp_reader_parse(reader, &usage, argc, argv, error) && interpret(question, error);
}

static bool fail_to_find(const struct question *question, const struct qp_row *row, GError **error)
{
	if (question->at)
		return qp_fail(error, "no call of %s is open at %s: check --at, --tid and --host",
			       row->label, question->at);
	if (question->host)
		return qp_fail(error,
			       "%s has no call on a host named '%s': 'qprof report --hosts' lists "
			       "the hosts",
			       row->label, question->host);
	if (row->figures->samples)
		return qp_fail(error,
			       "%s was only sampled, and samples show no single calls: record it "
			       "with --probe, or build it with -finstrument-functions",
			       row->label);
	return qp_fail(error, "every call of %s was only counted: record without --min-duration",
		       row->label);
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

static bool present(const struct qp_reader *reader, struct qp_why why, GError **error)
{
	const struct qp_found_call *call = &why.findings.call;
	g_autoptr(qp_explanation) explanation =
		qp_explain(why.findings.history, call->thread, call->fiber, call->during);
	why.explanation = explanation;
	print(reader, &why);
	return qp_output_finish(stdout, error);
}

static struct qp_inquiry inquiry_into(const struct qp_row *row, struct qp_found_call call)
{
	return (struct qp_inquiry){ row->function, call,
				    qp_durations_percentile(&row->figures->durations, 50), NULL };
}

static bool explain(const struct qp_reader *reader, struct qp_why why, struct qp_found_call call,
		    GError **error)
{
	g_auto(qp_inquiry) inquiry = inquiry_into(why.row, call);
	g_auto(qp_pass) pass = { qp_inquiry_prepare, &inquiry, .parallel = true };
	if (!qp_reader_observe(reader, &pass, error))
		return false;
	why.findings = qp_inquiry_result(&inquiry);
	if (!why.findings.call.thread)
		return qp_fail(error, "the trace changed while it was read: wait for the recording "
				      "to end, or read a copy");
	return present(reader, why, error);
}

struct search {
	struct qp_countdown *countdown;
	struct qp_inquiry *inquiry;
};

static void prepare_search(void *data, struct qp_model *model)
{
	const struct search *search = data;
	qp_countdown_prepare(search->countdown, model);
	qp_inquiry_prepare(search->inquiry, model);
}

/* One reading mostly finds the call and keeps its history too. */
static bool explain_numbered(const struct qp_reader *reader, struct qp_why why,
			     const GPtrArray *timetables, uint64_t number, GError **error)
{
	uint64_t count = why.row->figures->durations.count + why.row->figures->incomplete;
	if (number > count)
		return qp_fail(error, "there is no call %" PRIu64 ": %s has only %" PRIu64, number,
			       why.row->label, count);
	struct qp_whereabouts whereabouts = qp_timetables_locate(
		timetables, why.row->function, number,
		(struct qp_interval){ why.profile->first_ns, why.profile->end_ns });
	g_autoptr(qp_countdown) countdown = qp_countdown_create(why.row->function, &whereabouts);
	struct qp_found_call call = { .during = whereabouts.around };
	g_auto(qp_inquiry) inquiry = inquiry_into(why.row, call);
	struct search search = { countdown, &inquiry };
	g_auto(qp_pass) pass = { prepare_search, &search, .parallel = true };
	do {
		qp_pass_clear(&pass);
		qp_inquiry_clear(&inquiry);
		if (!qp_reader_observe(reader, &pass, error))
			return false;
	} while (!qp_countdown_result(countdown, &call));
	if (!call.thread)
		return qp_fail(error,
			       "call %" PRIu64
			       " of %s is among those that --min-duration only counted: "
			       "choose a call with --at, or record without that option",
			       number, why.row->label);
	if (qp_inquiry_result_for(&inquiry, &call, &why.findings)) {
		why.findings.number = number;
		return present(reader, why, error);
	}
	qp_inquiry_clear(&inquiry);
	return explain(reader, why, call, error);
}

static bool answer(const struct qp_reader *reader, const struct question *question, GError **error)
{
	g_autoptr(qp_survey) survey = qp_survey_create(question->time);
	g_autoptr(GPtrArray) timetables = qp_timetables_create();
	g_auto(qp_pass) first = { qp_survey_prepare, survey, .parallel = true };
	if (question->number)
		first = (struct qp_pass){ qp_timetables_prepare, timetables, .parallel = true };
	if (!qp_reader_read(reader, &first, error))
		return false;
	struct qp_why why = { .profile = first.profile };
	qp_profile_warn(why.profile);
	if (!qp_profile_check_not_empty(why.profile, error) ||
	    !qp_profile_check_has_functions(why.profile, error))
		return false;
	why.row = qp_profile_find(why.profile, question->function, error);
	if (!why.row)
		return false;

	if (question->number)
		return explain_numbered(reader, why, timetables, question->number, error);
	struct qp_found_call call = qp_survey_result(survey, why.row->function, question->host);
	return call.thread ? explain(reader, why, call, error)
			   : fail_to_find(question, why.row, error);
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
