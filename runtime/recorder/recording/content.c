/*
 * Judges what a recording holds, and says why if that is no function. Where the recorder cannot
 * know, the answer is functions, so that a doubt never costs the user a recording.
 */
#include "runtime/recorder/clock.h"
#include "runtime/recorder/diagnosis.h"
#include "runtime/recorder/methods.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"
#include "tracepoints/packed/notes.h"

/* The scheduling of a program that failed this soon tells nothing. */
#define START_NS QP_SECOND
/* As a shell or the loader exits when it cannot run a program. */
#define STATUS_NOT_EXECUTABLE 126
#define STATUS_NOT_FOUND 127

static bool failed_at_start(const struct qp_recording *recording)
{
	return recording->program.ended && recording->program.status != 0 &&
	       recording->program_ended_ns < recording->began_ns + START_NS;
}

/* A program that was loaded has joined the recording, unless it cannot take libqprof.so. */
static bool could_not_load(const struct qp_recording *recording)
{
	const struct qp_program *program = &recording->program;
	return failed_at_start(recording) &&
	       (program->status == STATUS_NOT_EXECUTABLE || program->status == STATUS_NOT_FOUND ||
		(qp_recording_totals(recording).processes == 0 &&
		 qp_program_takes_hooks(program->path)));
}

static bool includes_nothing(const struct qp_recording *recording)
{
	struct qp_pattern_set matched = qp_recording_totals(recording).matched;
	return recording->include &&
	       !memcmp(&matched, &(struct qp_pattern_set){ 0 }, sizeof(matched));
}

static bool hooks_gave_functions(const struct qp_recording *recording)
{
	return recording->has_functions ||
	       (qp_recording_totals(recording).bytes && !includes_nothing(recording));
}

/* Their records do not pass through the collector. */
static bool has_other_sources(const struct qp_recording *recording)
{
	return recording->options->system_wide || recording->options->events ||
	       recording->has_counts || qp_recording_totals(recording).method_bytes;
}

static enum qp_trace_content content_of_events(const struct qp_recording *recording)
{
	if (hooks_gave_functions(recording))
		return QP_HOLDS_FUNCTIONS;
	if (qp_recording_totals(recording).bytes)
		return has_other_sources(recording) ? QP_HOLDS_FUNCTIONS : QP_HOLDS_THREADS;
	if (has_other_sources(recording))
		return could_not_load(recording) ? QP_HOLDS_NOTHING : QP_HOLDS_FUNCTIONS;
	const char *scheduler = recording->description.scheduler;
	bool sees_threads = !g_str_equal(scheduler, qp_scheduler_source_name(QP_SOURCE_NONE)) &&
			    !g_str_equal(scheduler, qp_scheduler_source_name(QP_SOURCE_SELF));
	return sees_threads && !failed_at_start(recording) ? QP_HOLDS_THREADS : QP_HOLDS_NOTHING;
}

enum qp_trace_content qp_recording_content(const struct qp_recording *recording)
{
	if (recording->options->flight_recorder && !recording->snapshots.saved)
		return QP_HOLDS_NOTHING;
	return content_of_events(recording);
}

void qp_recording_keep_if_worthwhile(struct qp_recording *recording)
{
	/* It must not be forgotten when the filters change. */
	recording->has_functions = hooks_gave_functions(recording);
	bool is_sure = recording->has_functions || qp_now_ns() > recording->began_ns + START_NS;
	if (recording->output && is_sure && qp_recording_content(recording) == QP_HOLDS_FUNCTIONS)
		qp_trace_folder_commit(recording->output);
}

static char *why_no_calls(const struct qp_recording *recording)
{
	const struct qp_program *program = &recording->program;
	struct qp_collector_totals totals = qp_recording_totals(recording);
	if (totals.bytes)
		return g_strdup("--include matches no function that was called. Correct it, or "
				"leave it out");
	if (could_not_load(recording))
		return g_strdup_printf(
			"'%s' could not start (status %d), as when a library, a symbol "
			"or a command is missing. See its own message, or run it alone",
			program->arguments[0], program->status);
	if (totals.pending_notes)
		return g_strdup("the calls went missing, as the warning beside this one says");
	if (qp_methods_are_wanted() && !recording->was_suspended)
		return g_strdup(
			qp_methods_take_samples()
				? "no sample was taken. Record for longer"
				: "none that is probed was called. Check --probe and the "
				  "filters; a call that the compiler has inlined is not seen");
	char *cause = qp_methods_are_wanted() ? NULL
		      : program->path         ? qp_diagnose_command(program)
					      : qp_diagnose_process(recording->attached);
	if (cause)
		return cause;
	if (recording->was_suspended)
		return g_strdup(
			"the recording was suspended whenever one ran. Send it `resume`, or "
			"leave out --suspended");
	if (totals.saw_pause)
		return g_strdup("the program had paused the recording, by QPROF_START=0 or "
				"qprof_stop(), and never started it. Call qprof_start(), send the "
				"signal of QPROF_SIG_CONT_PROFILING, or unset QPROF_START");
	if (recording->attached)
		return g_strdup(
			"none that is instrumented was called meanwhile. Record for longer, "
			"or attach with --sample");
	if (failed_at_start(recording))
		return g_strdup_printf("'%s' ended with status %d before it called one that is "
				       "instrumented. Run it alone first",
				       program->arguments[0], program->status);
	return g_strdup("none that is instrumented ran with libqprof.so loaded. See that the "
			"program is built with 'qprof cc' or -finstrument-functions and that no "
			"script unsets "
			"LD_PRELOAD, or record it with --sample");
}

/* A process that made no call has no stream in which to say what it missed. */
static void print_pending_notes(const struct qp_recording *recording)
{
	uint32_t notes = qp_recording_totals(recording).pending_notes;
	for (int note = -1; (note = g_bit_nth_lsf(notes, note)) >= 0;) {
		const char *text = qp_packed_note_text(note);
		if (!text)
			continue;
		qp_warn("%s", text);
		qp_journal_note(text);
	}
}

void qp_recording_explain_no_calls(struct qp_recording *recording)
{
	print_pending_notes(recording);
	enum qp_trace_content content = content_of_events(recording);
	if (content == QP_HOLDS_FUNCTIONS || recording->failed)
		return;
	g_autofree char *cause = why_no_calls(recording);
	g_autofree char *message = g_strconcat("no function was recorded: ", cause, NULL);
	/* The warning of each pattern that matches nothing follows, and says more. */
	if (!qp_recording_totals(recording).bytes)
		qp_warn("%s.", message);
	qp_journal_no_calls(content == QP_HOLDS_THREADS, message);
}
