/* The recorder's loop. */
#include "runtime/recorder/recording/run.h"

#include <poll.h>
#include <sys/resource.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

enum {
	SIGNALS,
	COMMANDS,
	OWNER,
	RELAY,
	COLLECTOR,
	FIRST_SOURCE
};
#define MAX_SOURCES 8
#define STARVED_NS (100 * QP_MS)

/* Returns false after the session owner's last message. */
static bool take_message(struct qp_recording *recording)
{
	struct qp_owner_message message = qp_session_owner_read(&recording->owner);
	if (message.kind == QP_OWNER_SNAPSHOT_SAVED || message.kind == QP_OWNER_SNAPSHOT_FAILED) {
		qp_snapshots_take_message(recording, &message);
		return true;
	}
	if (message.text[0])
		qp_recording_abandon(recording, message.text);
	recording->final_totals.lost_events += message.discarded_events;
	qp_session_owner_join(&recording->owner);
	return false;
}

static nfds_t list_descriptors(const struct qp_recording *recording, struct pollfd *fds)
{
	fds[SIGNALS].fd = recording->signals;
	fds[COMMANDS].fd = recording->control->commands.fd;
	fds[OWNER].fd = recording->owner.socket;
	fds[RELAY].fd = recording->relay;
	fds[COLLECTOR].fd = recording->collector ? qp_collector_fd(recording->collector) : -1;
	nfds_t count = FIRST_SOURCE;
	QP_FOR_EACH(struct qp_source, source, recording->sources)
		if (source->ops->fd && count < FIRST_SOURCE + MAX_SOURCES)
			fds[count++].fd = source->ops->fd(source);
	for (nfds_t i = 0; i < count; i++)
		fds[i].events = POLLIN;
	return count;
}

static void wait_and_react(struct qp_recording *recording, uint64_t limit_ns)
{
	struct pollfd fds[FIRST_SOURCE + MAX_SOURCES] = { 0 };
	struct timespec limit = qp_timespec(limit_ns);
	if (ppoll(fds, list_descriptors(recording, fds), &limit, NULL) <= 0)
		return;
	if (fds[SIGNALS].revents)
		qp_recording_take_signals(recording);
	if (fds[COMMANDS].revents)
		qp_recording_take_commands(recording);
	if (fds[OWNER].revents)
		take_message(recording);
	if (fds[RELAY].revents) {
		qp_close(&recording->relay);
		qp_recording_abandon(recording, "the link to the relay daemon dropped.");
	}
}

/* A clock that stands still while this thread works. */
static uint64_t waited_ns(void)
{
	return qp_now_ns() - qp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * Among thousands of runnable threads a fair share is too little to empty the buffers. Only root
 * may take more, and only does once it has been kept waiting.
 */
static void resist_starvation(uint64_t due_ns)
{
	if (waited_ns() > due_ns + STARVED_NS)
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static void record(struct qp_recording *recording)
{
	while (recording->stage == QP_STAGE_RECORDING) {
		uint64_t began_ns = waited_ns();
		uint64_t pause_ns = qp_recording_drain(recording);
		qp_snapshots_save_if_wanted(recording, false);
		qp_recording_keep_if_worthwhile(recording);
		if (recording->options->system_wide)
			qp_recording_adopt_processes(recording);
		else if (recording->options->cgroup)
			qp_recording_watch_cgroup(recording);
		uint64_t now_ns = qp_now_ns();
		wait_and_react(recording, MIN(pause_ns, MAX(recording->ends_ns, now_ns) - now_ns));
		resist_starvation(began_ns + pause_ns);
		qp_recording_check_stop_conditions(recording);
	}
}

static void finish(struct qp_recording *recording)
{
	qp_collector_finish(recording->collector);
	qp_recording_drain(recording);
	qp_recording_explain_no_calls(recording);
	qp_snapshots_save_if_wanted(recording, true);
	qp_journal_end(recording->description.recorder);
	uint64_t discarded = recording->final_totals.lost_events;
	recording->final_totals = qp_collector_totals(recording->collector);
	recording->final_totals.lost_events += discarded;

	/* The session owner flushes the trace while the sources close. */
	qp_session_owner_ask_to_finish(&recording->owner);
	g_clear_pointer(&recording->collector, qp_collector_destroy);
	g_ptr_array_set_size(recording->sources, 0);
	while (recording->owner.pid && take_message(recording))
		;
	qp_close(&recording->relay);
	qp_recording_conclude(recording);
}

static int await_program(struct qp_recording *recording)
{
	struct qp_program *program = &recording->program;
	wait_and_react(recording, 0);
	if (program->pid && !program->ended && recording->stage != QP_STAGE_DETACHED)
		qp_inform("the program runs on unrecorded; waiting for it to end");
	while (program->pid && !program->ended && recording->stage != QP_STAGE_DETACHED)
		wait_and_react(recording, 3600 * QP_SECOND);
	if (!program->ended)
		return recording->failed ? QP_ERROR_FAILED : 0;
	qp_control_channel_announce(
		recording->control, "exited",
		json_pack("{s:i, s:i}", "status", program->status, "signal", program->signal));
	return program->status;
}

static void announce_start(const struct qp_recording *recording)
{
	g_autofree char *session = g_utf8_make_valid(recording->session, -1);
	g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
	pid_t pid = qp_recording_pid(recording);
	qp_control_channel_announce(recording->control, "started",
				    json_pack("{s:i, s:s, s:s, s:s}", "pid", pid, "scheduler",
					      recording->description.scheduler, "host", host,
					      "session", session));
}

int qp_recording_run(const struct qp_options *options, struct qp_control_channel *control,
		     const GArray *named, pid_t attached)
{
	g_autoptr(GError) error = NULL;
	struct qp_recording recording = {
		.options = options, .control = control, .named = named, .attached = attached
	};
	int status = 0;
	if (qp_recording_start(&recording, &error)) {
		announce_start(&recording);
		record(&recording);
		finish(&recording);
		status = await_program(&recording);
	}
	qp_recording_clear(&recording);
	return error ? qp_control_channel_report(control, error) : status;
}
