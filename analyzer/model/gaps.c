/* Stretches in which a call stack lacks events, and how it finds its place again. */
#include "analyzer/model/frames.h"

/* The clocks stand still during a gap, so that calls can still be ended at its start. */
static void bridge_gap(struct qp_callstack *callstack, uint64_t time_ns)
{
	struct qp_loss loss = { callstack->thread, QP_NO_CPU, callstack->now_ns,
				MAX(time_ns, callstack->now_ns) };
	enum qp_state state = callstack->state;
	qp_frames_settle(callstack);
	callstack->state = QP_UNKNOWN;
	qp_frames_pass_time(callstack, time_ns);
	qp_frames_settle(callstack);
	callstack->state = state;
	callstack->settled_at.migrations += callstack->gap_migrations;
	callstack->gap_migrations = 0;
	callstack->phase = QP_CALLSTACK_LIVE;
	callstack->gap_after_ns = callstack->stepped_ns;
	callstack->gap_until_ns = callstack->stepped_ns = callstack->now_ns;
	QP_NOTIFY(callstack->context->observers, on_loss, &loss);
}

/* With nothing to tell what is still open after a gap, every call ends where the gap began. */
static void cut_at_gap(struct qp_callstack *callstack)
{
	qp_frames_settle(callstack);
	for (uint32_t depth = 1; depth <= callstack->depth; depth++) {
		callstack->frames[depth].activity->was_cut = qp_frames_are_counted(callstack);
		callstack->frames[depth].activity->cut = callstack->settled_at;
	}
	qp_frames_abandon_all(callstack);
	callstack->unseen = callstack->inherited = 0;
	qp_frames_end_epoch(callstack);
	qp_frames_begin_epoch(callstack);
}

void qp_callstack_go_live(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (callstack->phase == QP_CALLSTACK_IN_GAP) {
		cut_at_gap(callstack);
		bridge_gap(callstack, time_ns);
	} else if (callstack->phase == QP_CALLSTACK_STOPPED) {
		callstack->now_ns = callstack->settled_at.time_ns = MAX(time_ns, callstack->now_ns);
		callstack->phase = QP_CALLSTACK_LIVE;
		qp_frames_begin_epoch(callstack);
	}
	qp_frames_pass_time(callstack, time_ns);
}

void qp_callstack_begin_gap(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (callstack->phase == QP_CALLSTACK_IN_GAP)
		return;
	qp_callstack_go_live(callstack, time_ns);
	qp_frames_settle(callstack);
	callstack->phase = QP_CALLSTACK_IN_GAP;
}

/* How many of the hooks' calls the actual stack still has. */
static uint32_t count_survivors(const struct qp_callstack *callstack,
				const struct qp_step_stack *actual)
{
	uint32_t first_listed = actual->depth - actual->listed;
	uint32_t level = MAX(callstack->unseen, first_listed);
	uint32_t known = MIN(callstack->unseen + qp_frames_count_hooked(callstack), actual->depth);
	if (known < level)
		return 0;
	uint32_t depth = qp_frames_depth_of_hooked(callstack, level - callstack->unseen);
	while (level < known) {
		if (qp_frames_is_pair(callstack, ++depth))
			continue;
		if (qp_function_original(callstack->frames[depth].function) !=
		    actual->functions[level - first_listed])
			break;
		level++;
	}
	return level - callstack->unseen;
}

static void mark_incomplete_above(struct qp_callstack *callstack, uint32_t hooked)
{
	qp_frames_settle(callstack);
	hooked = MIN(hooked, qp_frames_count_hooked(callstack));
	for (uint32_t depth = qp_frames_depth_of_hooked(callstack, hooked);
	     depth < callstack->depth; depth++) {
		if (qp_frames_is_pair(callstack, depth + 1))
			continue;
		callstack->frames[depth + 1].incomplete = true;
		/* It may have ended in the gap, and be another call of that function by now. */
		g_clear_pointer(&callstack->frames[depth + 1].tags, g_free);
	}
}

void qp_callstack_match(struct qp_callstack *callstack, const struct qp_step_stack *actual,
			uint64_t time_ns)
{
	if (actual->listed > actual->depth || callstack->too_deep)
		return;
	bool after_gap = callstack->phase == QP_CALLSTACK_IN_GAP;
	if (!after_gap)
		qp_callstack_go_live(callstack, time_ns);
	uint32_t survivors = count_survivors(callstack, actual);
	qp_frames_abandon_above(callstack, qp_frames_depth_of_hooked(callstack, survivors));
	if (after_gap) {
		mark_incomplete_above(callstack,
				      actual->intact - MIN(actual->intact, callstack->unseen));
		bridge_gap(callstack, time_ns);
	}

	uint32_t first_listed = actual->depth - actual->listed;
	if (!survivors)
		callstack->unseen = first_listed;
	if (actual->inherited != QP_UNKNOWN_INHERITANCE)
		callstack->inherited = actual->inherited;
	callstack->inherited = MIN(callstack->inherited, actual->depth);
	for (uint32_t level = callstack->unseen + survivors; level < actual->depth; level++) {
		struct qp_function *function = actual->functions[level - first_listed];
		if (level < callstack->inherited)
			function = qp_functions_inherited(callstack->context->functions, function);
		qp_frames_push(callstack, function);
	}
	mark_incomplete_above(callstack, survivors);
}
