/* Decides when a recording is over. */
#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/methods.h"
#include "runtime/recorder/process_set.h"
#include "runtime/recorder/processes.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

#define CHECK_PERIOD_NS (50 * QP_MS)
/* How long a child of a program that has exited may take to show that it is instrumented. */
#define GRACE_NS QP_SECOND

void qp_recording_stop(struct qp_recording *recording)
{
	recording->stage = MAX(recording->stage, QP_STAGE_STOPPED);
}

void qp_recording_warn(struct qp_recording *recording, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	qp_warn("%s", message);
	qp_control_channel_announce_message(recording->control, "warning", message);
	qp_journal_note(message);
}

static void report_early_end(struct qp_recording *recording, const char *cause)
{
	if (!recording->failed)
		qp_recording_warn(recording,
				  "the trace had to end early, and all later events are lost: %s",
				  cause);
	recording->failed = true;
}

void qp_recording_abandon(struct qp_recording *recording, const char *cause)
{
	report_early_end(recording, cause);
	qp_recording_stop(recording);
}

static bool has_orphans(const struct qp_recording *recording)
{
	g_autoptr(GArray) children = qp_list_own_children();
	for (unsigned i = 0; i < children->len; i++)
		if (!qp_pids_hold(recording->helpers, g_array_index(children, pid_t, i)))
			return true;
	return false;
}

static bool children_go_on(struct qp_recording *recording, uint64_t now_ns)
{
	if (!has_orphans(recording))
		return false;
	/* A recorder that was kept waiting has yet to take in those that started meanwhile. */
	if (now_ns >= recording->last_alive_ns + GRACE_NS)
		qp_recording_drain(recording);
	bool recorded = !qp_methods_need_hooks(recording->options) ||
			qp_collector_totals(recording->collector).live_processes > 0;
	if (!recorded)
		return now_ns < recording->last_alive_ns + GRACE_NS;
	recording->last_alive_ns = now_ns;
	if (!recording->announced_children)
		qp_inform(
			"the program has exited; recording its children until they do, or Ctrl-C");
	recording->announced_children = true;
	return true;
}

static bool process_goes_on(struct qp_recording *recording, uint64_t now_ns)
{
	if (recording->program.ended)
		return children_go_on(recording, now_ns);
	if (!recording->attached || now_ns < recording->next_check_ns)
		return true;
	recording->next_check_ns = now_ns + CHECK_PERIOD_NS;
	if (qp_recording_has_live_process(recording))
		return true;
	/* Only the hooks can tell a crash from an exit. */
	if (!qp_recording_totals(recording).processes)
		qp_snapshots_want(recording, "the process ended");
	return false;
}

static bool disk_is_nearly_full(const struct qp_recording *recording)
{
	return recording->output && !recording->options->flight_recorder &&
	       qp_free_bytes(qp_trace_folder_path(recording->output)) < recording->disk_reserve;
}

/* Only where we wait for the program anyway, and all that is written passes through us. */
static bool can_count_the_rest(const struct qp_recording *recording)
{
	const struct qp_options *options = recording->options;
	return options->program && !options->collector.per_event && !options->system_wide &&
	       qp_methods_need_hooks(options) &&
	       !g_str_equal(recording->description.scheduler,
			    qp_scheduler_source_name(QP_SOURCE_LTTNG));
}

static void give_up_disk(struct qp_recording *recording)
{
	static const char cause[] =
		"the disk is nearly full. Make room, or record less (--exclude, --min-duration).";
	if (!can_count_the_rest(recording)) {
		qp_recording_abandon(recording, cause);
		return;
	}
	qp_recording_drain(recording);
	report_early_end(recording, cause);
	qp_journal_close();
	qp_collector_only_count(recording->collector);
	g_ptr_array_set_size(recording->sources, 0);
}

static void report_missed_processes(struct qp_recording *recording)
{
	if (recording->warned_of_missed ||
	    !qp_collector_totals(recording->collector).missed_processes)
		return;
	recording->warned_of_missed = true;
	qp_recording_warn(recording, "some processes were left out, since each takes one of "
				     "qprof's descriptors. Raise `ulimit -Hn`.");
}

void qp_recording_check_stop_conditions(struct qp_recording *recording)
{
	uint64_t now_ns = qp_now_ns();
	qp_recording_watch_triggers(recording, now_ns);
	report_missed_processes(recording);
	if (now_ns >= recording->ends_ns || !process_goes_on(recording, now_ns))
		qp_recording_stop(recording);
	else if (!recording->failed && disk_is_nearly_full(recording))
		give_up_disk(recording);
}
