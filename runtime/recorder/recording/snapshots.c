/* The flight recorder's triggers. */
#include "runtime/recorder/recording/recording.h"

void qp_snapshots_want(struct qp_recording *recording, const char *reason)
{
	if (recording->options->flight_recorder)
		recording->snapshots.wanted = reason;
}

static void look_for_triggers(struct qp_recording *recording)
{
	struct qp_snapshots *snapshots = &recording->snapshots;
	struct qp_collector_totals totals = qp_collector_totals(recording->collector);
	if (totals.slow_calls != snapshots->slow_calls)
		qp_snapshots_want(recording, "a call was slow");
	if (totals.late_calls != snapshots->late_calls)
		qp_snapshots_want(recording, "a cycle began late");
	/* Of a program that we started, the exit status tells better. */
	if (totals.abrupt_ends != snapshots->abrupt_ends && !recording->program.pid)
		qp_snapshots_want(recording, "the program crashed");
	snapshots->slow_calls = totals.slow_calls;
	snapshots->late_calls = totals.late_calls;
	snapshots->abrupt_ends = totals.abrupt_ends;
}

void qp_snapshots_save_if_wanted(struct qp_recording *recording, bool at_once)
{
	struct qp_snapshots *snapshots = &recording->snapshots;
	look_for_triggers(recording);
	unsigned under_way = snapshots->reasons.length;
	if (!snapshots->wanted || (under_way > 0 && !at_once) ||
	    snapshots->saved + under_way >= recording->options->max_snapshots)
		return;
	qp_recording_drain(recording);
	/* What that drain brought is in this snapshot, and needs no other. */
	struct qp_collector_totals totals = qp_collector_totals(recording->collector);
	snapshots->slow_calls = totals.slow_calls;
	snapshots->late_calls = totals.late_calls;
	qp_recording_repeat_definitions(recording);
	qp_session_owner_ask_for_snapshot(&recording->owner);
	g_queue_push_tail(&snapshots->reasons, (void *)g_steal_pointer(&snapshots->wanted));
}

void qp_snapshots_take_message(struct qp_recording *recording,
			       const struct qp_owner_message *message)
{
	struct qp_snapshots *snapshots = &recording->snapshots;
	const char *reason = g_queue_pop_head(&snapshots->reasons);
	if (message->kind == QP_OWNER_SNAPSHOT_FAILED) {
		qp_recording_warn(recording, "%s Is there room for it?", message->text);
		return;
	}
	unsigned limit = recording->options->max_snapshots;
	snapshots->saved++;
	qp_inform("saved snapshot %u of at most %u: %s", snapshots->saved, limit, reason);
	qp_control_channel_announce(
		recording->control, "snapshot",
		json_pack("{s:i, s:s}", "number", (int)snapshots->saved, "reason", reason));
	if (snapshots->saved >= limit)
		qp_recording_stop(recording);
}
