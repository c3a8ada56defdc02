/* What becomes of the signals that a recorder gets, among them the ends of its children. */
#include <sys/wait.h>

#include "runtime/recorder/clock.h"
#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/recording/recording.h"

static bool has_own_program(const struct qp_recording *recording)
{
	return recording->program.pid && !recording->program.ended;
}

void qp_recording_take_signal(struct qp_recording *recording, struct qp_signal received)
{
	/* A Ctrl-C during the start may have come before there was a program to get it. */
	bool has_had_it = received.from_terminal && recording->program.gate < 0;
	if (qp_signal_asks_for_snapshot(received.number) && recording->options->flight_recorder)
		qp_snapshots_want(recording, "on request");
	else if (has_own_program(recording) && !has_had_it)
		kill(recording->program.pid, received.number);
	else if (!has_own_program(recording) && !qp_signal_asks_for_snapshot(received.number))
		qp_recording_stop(recording);
}

static bool is_crash(int wait_status)
{
	int number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	return number && number != SIGINT && number != SIGTERM && number != SIGHUP &&
	       number != SIGPIPE;
}

static void reap_children(struct qp_recording *recording)
{
	/* A child's time in run queues can be read only until it is reaped. */
	if (recording->stage == QP_STAGE_RECORDING && recording->began_ns && recording->collector)
		qp_recording_drain(recording);
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid != recording->program.pid)
			continue;
		recording->program.ended = true;
		recording->program.status = qp_shell_status(status);
		recording->program.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
		recording->last_alive_ns = recording->program_ended_ns = qp_now_ns();
		qp_journal_program_end(pid, status);
		if (is_crash(status))
			qp_snapshots_want(recording, "the program crashed");
	}
}

void qp_recording_take_signals(struct qp_recording *recording)
{
	bool child_changed = false;
	for (struct qp_signal received; qp_signals_read(recording->signals, &received);) {
		if (received.number == SIGCHLD)
			child_changed = true;
		else
			qp_recording_take_signal(recording, received);
	}
	if (child_changed)
		reap_children(recording);
}
