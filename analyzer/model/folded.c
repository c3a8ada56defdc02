/* Short calls that --min-duration has summed up. */
#include "analyzer/model/frames.h"

/* Calls this short were nearly always running, so that state gives its time first. */
static struct qp_times take_time(struct qp_times *from, uint64_t ns)
{
	static const enum qp_state order[] = { QP_RUNNING, QP_UNKNOWN, QP_READY, QP_BLOCKED };
	struct qp_times taken = { 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		taken.ns[order[i]] = MIN(ns, from->ns[order[i]]);
		from->ns[order[i]] -= taken.ns[order[i]];
		ns -= taken.ns[order[i]];
	}
	return taken;
}

/* The extremes and the sum stay exact; the calls between them stand at their mean. */
static void add_folded_durations(struct qp_durations *durations,
				 const struct qp_step_folded *folded)
{
	uint64_t sum_ns = durations->sum_ns + folded->sum_ns;
	qp_durations_add_many(durations, folded->max_ns, 1);
	qp_durations_add_many(durations, folded->min_ns, folded->calls > 1);
	if (folded->calls > 2) {
		uint64_t mean_ns =
			(folded->sum_ns - folded->min_ns - folded->max_ns) / (folded->calls - 2);
		qp_durations_add_many(durations, CLAMP(mean_ns, folded->min_ns, folded->max_ns),
				      folded->calls - 2);
	}
	durations->sum_ns = sum_ns;
}

void qp_callstack_fold(struct qp_callstack *callstack, const struct qp_step_folded *folded,
		       uint64_t time_ns)
{
	qp_callstack_go_live(callstack, time_ns);
	if (!qp_frames_are_counted(callstack) || !folded->calls)
		return;
	qp_frames_settle(callstack);
	struct qp_frame *caller = &callstack->frames[callstack->depth];
	struct qp_activity *activity = qp_frames_activity(callstack, folded->function);
	struct qp_times caller_total = qp_times_since(
		&callstack->settled_at.times,
		callstack->depth ? &caller->entry.times : &callstack->epoch_start.times);
	struct qp_call call = {
		.thread = callstack->thread,
		.function = folded->function,
		.caller = callstack->depth ? caller->function : NULL,
		.begin_ns = callstack->now_ns,
		.end_ns = callstack->now_ns,
		.total = take_time(&caller_total, folded->total_ns),
		.self = take_time(&caller->self, folded->self_ns),
		.fiber = callstack->fiber,
		.depth = callstack->depth,
		.complete = true,
		.outermost = !activity->open,
	};
	if (call.outermost)
		call.counted = call.total;
	if (callstack->context->audience->wants_stacks)
		call.stack = qp_stacks_extend(callstack->context->stacks,
					      qp_callstack_stack(callstack), folded->function);

	struct qp_figures *figures = &folded->function->figures;
	add_folded_durations(&figures->durations, folded);
	qp_times_add(&figures->self, &call.self);
	qp_times_add(&figures->total, &call.counted);
	qp_times_add(&activity->counted, &call.counted);
	caller->function->figures.callees += folded->calls;
	callstack->thread->calls += folded->calls;
	QP_TELL(callstack->context->audience, on_folded, &call, folded->calls);
}
