#include "analyzer/model/frames.h"

/* In place: a copy straight after the change would have to wait for it. */
static void move_reading(struct qp_reading *reading, enum qp_state state, uint64_t time_ns)
{
	reading->times.ns[state] += time_ns - reading->time_ns;
	reading->time_ns = time_ns;
}

uint32_t qp_frames_depth_of_hooked(const struct qp_callstack *callstack, uint32_t count)
{
	if (!callstack->pairs)
		return count;
	uint32_t depth = 0;
	while (count)
		count -= !qp_frames_is_pair(callstack, ++depth);
	return depth;
}

void qp_frames_settle(struct qp_callstack *callstack)
{
	for (uint32_t depth = callstack->settled; depth <= callstack->depth; depth++) {
		struct qp_frame *frame = &callstack->frames[depth];
		if (depth > callstack->settled) {
			frame->incomplete = false;
			frame->entry = callstack->settled_at;
			move_reading(&frame->entry, callstack->state, frame->begin_ns);
			frame->self = (struct qp_times){ 0 };
			frame->tags = NULL;
			frame->pair = (struct qp_open_pair){ 0 };
		}
		frame->self.ns[callstack->state] += frame->unsettled_self_ns;
		frame->unsettled_self_ns = 0;
	}
	callstack->settled = callstack->depth;
	move_reading(&callstack->settled_at, callstack->state, callstack->now_ns);
}

void qp_frames_end_span(struct qp_callstack *callstack)
{
	uint64_t begin_ns = MAX(callstack->state_since_ns, callstack->stepped_ns);
	callstack->state_since_ns = callstack->now_ns;
	if (callstack->state != QP_RUNNING && callstack->now_ns > begin_ns && !callstack->estimated)
		qp_recent_states_add_span(&callstack->recent, callstack->stepped_ns,
					  callstack->state, begin_ns, callstack->now_ns);
}

void qp_frames_end_epoch(struct qp_callstack *callstack)
{
	qp_frames_settle(callstack);
	struct qp_times all =
		qp_times_since(&callstack->settled_at.times, &callstack->epoch_start.times);
	struct qp_times in_calls = qp_times_since(&all, &callstack->frames[0].self);
	if (!callstack->estimated && qp_frames_are_counted(callstack))
		qp_times_add(&callstack->thread->in_calls, &in_calls);
}

void qp_frames_begin_epoch(struct qp_callstack *callstack)
{
	qp_frames_settle(callstack);
	callstack->epoch = ++callstack->context->epochs;
	callstack->epoch_start = callstack->settled_at;
	callstack->stepped_ns = callstack->now_ns;
	callstack->frames[0].hooks_before_ps = callstack->hooks_ps;
	callstack->frames[0].self = (struct qp_times){ 0 };
}

/* Samples may have found it before its first recorded call. */
static void forget_estimates(struct qp_function *function)
{
	function->is_recorded = true;
	function->figures.total = function->figures.self = (struct qp_times){ 0 };
	function->figures.migrations = 0;
}

struct qp_activity *qp_frames_activity(struct qp_callstack *callstack, struct qp_function *function)
{
	if (function->cached_epoch == callstack->epoch)
		return function->cached_activity;
	struct qp_activity *activity = g_hash_table_lookup(callstack->activities, function);
	if (!activity) {
		if (!callstack->estimated && !function->is_recorded)
			forget_estimates(function);
		activity = g_new0(struct qp_activity, 1);
		g_hash_table_insert(callstack->activities, function, activity);
	}
	if (activity->epoch != callstack->epoch)
		*activity =
			(struct qp_activity){ .open = activity->open, .epoch = callstack->epoch };
	function->cached_epoch = callstack->epoch;
	function->cached_activity = activity;
	return activity;
}

const struct qp_stack *qp_frames_stack(struct qp_callstack *callstack, uint32_t depth)
{
	struct qp_frame *frames = callstack->frames;
	uint32_t known = depth;
	while (known && !frames[known].stack)
		known--;
	for (; known < depth; known++)
		frames[known + 1].stack =
			qp_stacks_extend(callstack->context->stacks, frames[known].stack,
					 frames[known + 1].function);
	return frames[depth].stack;
}

static struct qp_function *caller_at(const struct qp_callstack *callstack, uint32_t depth)
{
	const struct qp_stack *stack = callstack->frames[depth].stack; /* perhaps a backtrace */
	if (stack && stack->caller)
		return stack->caller->function;
	return depth > 1 ? callstack->frames[depth - 1].function : NULL;
}

static struct qp_call call_at(struct qp_callstack *callstack, uint32_t depth)
{
	bool wants_stack = callstack->context->observers->wants_stacks;
	return (struct qp_call){
		.thread = callstack->thread,
		.function = callstack->frames[depth].function,
		.caller = caller_at(callstack, depth),
		.estimated = callstack->estimated,
		.begin_ns = callstack->frames[depth].begin_ns,
		.fiber = callstack->fiber,
		.depth = depth - 1,
		.stack = wants_stack ? qp_frames_stack(callstack, depth) : NULL,
	};
}

void qp_frames_announce(struct qp_callstack *callstack, uint32_t depth)
{
	if (!callstack->context->observers->wants_enters || callstack->silent ||
	    !qp_frames_are_counted(callstack))
		return;
	struct qp_call call = call_at(callstack, depth);
	QP_NOTIFY(callstack->context->observers, on_enter, &call);
}

static void open_frame(struct qp_callstack *callstack, struct qp_function *function,
		       struct qp_activity *activity)
{
	if (callstack->depth + 1 == callstack->capacity) {
		callstack->capacity = MIN(2 * callstack->capacity, QP_MAX_DEPTH + 1);
		callstack->frames =
			g_renew(struct qp_frame, callstack->frames, callstack->capacity);
	}
	struct qp_frame *frame = &callstack->frames[++callstack->depth];
	frame->function = function;
	frame->activity = activity;
	frame->begin_ns = callstack->now_ns;
	frame->unsettled_self_ns = 0;
	frame->hooks_before_ps = callstack->hooks_ps;
	frame->stack = callstack->estimated ? NULL : callstack->context->backtrace;
	activity->open++;
}

void qp_frames_push(struct qp_callstack *callstack, struct qp_function *function)
{
	if (callstack->depth == QP_MAX_DEPTH) {
		callstack->too_deep++;
		callstack->context->met_depth_limit = true;
		return;
	}
	open_frame(callstack, function, qp_frames_activity(callstack, function));
	qp_frames_announce(callstack, callstack->depth);
}

/* The estimate may not claim more than the time in which the thread can have run. */
static void find_overhead(const struct qp_callstack *callstack, const struct qp_frame *frame,
			  struct qp_call *call)
{
	uint64_t wall_ns = qp_times_wall(&call->total);
	uint64_t hooks_ps = callstack->hooks_ps - frame->hooks_before_ps +
			    (frame->pair.id.rule ? 0 : callstack->context->costs->call_ps / 2);
	uint64_t room_ns = call->total.ns[QP_RUNNING] + call->total.ns[QP_UNKNOWN];
	call->stalled_ns = MIN(callstack->settled_at.stalled_ns - frame->entry.stalled_ns, wall_ns);
	call->hooks_ns = MIN(hooks_ps / 1000, MIN(room_ns, wall_ns - call->stalled_ns));
}

struct qp_call qp_frames_describe(struct qp_callstack *callstack, uint32_t depth)
{
	const struct qp_frame *frame = &callstack->frames[depth];
	struct qp_call call = call_at(callstack, depth);
	call.end_ns = callstack->now_ns;
	call.total = qp_times_since(&callstack->settled_at.times, &frame->entry.times);
	call.self = frame->self;
	call.tags = frame->tags;
	call.migrations = callstack->settled_at.migrations - frame->entry.migrations;
	if (!callstack->estimated)
		find_overhead(callstack, frame, &call);
	return call;
}

static void count_call(struct qp_callstack *callstack, const struct qp_call *call,
		       uint64_t migrations)
{
	struct qp_activity *activity = callstack->frames[call->depth + 1].activity;
	struct qp_figures *figures = &call->function->figures;
	uint64_t wall_ns = call->end_ns - call->begin_ns;
	if (call->complete)
		qp_durations_add(&figures->durations, wall_ns);
	else
		figures->incomplete++;
	if (call->complete && call->stalled_ns && wall_ns > figures->longest.wall_ns)
		figures->longest = (struct qp_longest_call){ wall_ns, call->stalled_ns };
	qp_times_add(&figures->self, &call->self);
	qp_times_add(&figures->total, &call->counted);
	figures->migrations += migrations;
	qp_times_add(&activity->counted, &call->counted);
	activity->counted_migrations += migrations;
	callstack->thread->calls += call->complete;
	callstack->frames[call->depth].function->figures.callees += !call->function->is_pair;
	QP_NOTIFY(callstack->context->observers, on_call, call);
}

static void count_estimate(struct qp_callstack *callstack, const struct qp_call *call)
{
	struct qp_figures *figures = &call->function->figures;
	if (!call->function->is_recorded) {
		qp_times_add(&figures->self, &call->self);
		qp_times_add(&figures->total, &call->counted);
		figures->migrations += call->outermost ? call->migrations : 0;
	}
	if (!callstack->silent) {
		QP_NOTIFY(callstack->context->observers, on_call, call);
	}
}

static void close_frame(struct qp_callstack *callstack, uint32_t depth)
{
	struct qp_frame *frame = &callstack->frames[depth];
	const struct qp_function *function = frame->function;
	frame->activity->open--;
	g_free(frame->tags);
	callstack->pairs -= frame->pair.id.rule != 0;
	for (; depth < callstack->depth; depth++, frame++) {
		frame[0] = frame[1];
		frame->stack = NULL;
	}
	callstack->settled = --callstack->depth;
	if (function->inherited_from && callstack->inherited != QP_UNKNOWN_INHERITANCE)
		callstack->inherited = MIN(callstack->inherited,
					   callstack->unseen + qp_frames_count_hooked(callstack));
}

/*
 * A function's total is the time in which any call of it is open. So the outermost call counts
 * until the next one began, if that outlives it. Returns the reading at which it stops counting,
 * or NULL if it is not the outermost.
 */
static const struct qp_reading *counted_until(const struct qp_callstack *callstack, uint32_t depth)
{
	const struct qp_frame *frames = callstack->frames;
	const struct qp_reading *until = &callstack->settled_at;
	uint32_t others = frames[depth].activity->open - 1;
	for (uint32_t above = callstack->depth; others && above > depth; above--) {
		if (frames[above].activity == frames[depth].activity) {
			until = &frames[above].entry;
			others--;
		}
	}
	return others ? NULL : until;
}

/* The first row that has been free since the call began. */
static uint32_t take_side_row(struct qp_callstack *callstack, const struct qp_call *call)
{
	if (!callstack->side_rows)
		callstack->side_rows = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	GArray *ends = callstack->side_rows;
	guint row = 0;
	while (row < ends->len && g_array_index(ends, uint64_t, row) > call->begin_ns)
		row++;
	g_array_set_size(ends, MAX(ends->len, row + 1));
	g_array_index(ends, uint64_t, row) = call->end_ns;
	return row + 1;
}

void qp_frames_pop(struct qp_callstack *callstack, uint32_t depth, bool exited)
{
	qp_frames_settle(callstack);
	const struct qp_frame *frame = &callstack->frames[depth];
	if (qp_frames_are_counted(callstack)) {
		struct qp_call call = qp_frames_describe(callstack, depth);
		const struct qp_reading *until = counted_until(callstack, depth);
		call.complete = exited && !frame->incomplete;
		call.outlived_by = callstack->depth - depth;
		call.side_row = frame->pair.outlived_pair ? take_side_row(callstack, &call) : 0;
		call.outermost = until != NULL;
		if (until)
			call.counted = qp_times_since(&until->times, &frame->entry.times);
		if (callstack->estimated)
			count_estimate(callstack, &call);
		else
			count_call(callstack, &call,
				   until ? until->migrations - frame->entry.migrations : 0);
	}
	close_frame(callstack, depth);
}

void qp_frames_abandon_above(struct qp_callstack *callstack, uint32_t depth)
{
	for (uint32_t top = callstack->depth; top > depth; top--) {
		if (qp_frames_is_pair(callstack, top))
			continue;
		callstack->too_deep = 0;
		qp_frames_pop(callstack, top, false);
	}
}

void qp_frames_abandon_all(struct qp_callstack *callstack)
{
	callstack->too_deep = 0;
	while (callstack->depth)
		qp_frames_pop(callstack, callstack->depth, false);
}

void qp_frames_pop_unseen(struct qp_callstack *callstack, struct qp_function *function)
{
	const struct qp_activity *earlier = g_hash_table_lookup(callstack->activities, function);
	bool resumed = earlier && earlier->was_cut;
	struct qp_reading entry = resumed ? earlier->cut : callstack->epoch_start;
	struct qp_activity *activity = qp_frames_activity(callstack, function);

	open_frame(callstack, function, activity);
	qp_frames_settle(callstack);
	struct qp_frame *frame = &callstack->frames[1];
	frame->begin_ns = entry.time_ns;
	frame->entry = entry;
	frame->hooks_before_ps = callstack->frames[0].hooks_before_ps;
	frame->self = callstack->frames[0].self;
	callstack->frames[0].self = (struct qp_times){ 0 };
	if (qp_frames_are_counted(callstack)) {
		struct qp_call call = qp_frames_describe(callstack, 1);
		call.outermost = call.unannounced = true;
		call.counted = qp_times_since(&call.total, &activity->counted);
		count_call(callstack, &call,
			   call.migrations - MIN(call.migrations, activity->counted_migrations));
		/* Its first part was counted when the gap cut it. */
		if (resumed)
			function->figures.incomplete--;
	}
	close_frame(callstack, 1);
}
