/* Short calls that --min-duration has summed up. */
#include "analyzer/model/frames.h"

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
	qp_frames_settle(callstack);
	qp_frames_end_span(callstack);
	/* The folded calls of several functions come with one time, and share their states. */
	if (callstack->now_ns > callstack->stepped_ns || !callstack->recent)
		qp_recent_states_close(&callstack->recent, callstack->stepped_ns,
				       callstack->now_ns);
	callstack->stepped_ns = callstack->now_ns;
	const struct qp_hook_costs *costs = callstack->context->costs;
	qp_frames_add_hook_cost(callstack, folded->calls * costs->call_ps +
						   folded->excluded * costs->excluded_ps);
	if (!qp_frames_are_counted(callstack) || !folded->calls)
		return;
	struct qp_frame *caller = &callstack->frames[callstack->depth];
	struct qp_activity *activity = qp_frames_activity(callstack, folded->function);
	struct qp_call call = {
		.thread = callstack->thread,
		.function = folded->function,
		.caller = callstack->depth ? caller->function : NULL,
		.begin_ns = callstack->now_ns,
		.end_ns = callstack->now_ns,
		.total =
			qp_recent_states_split(callstack->recent, folded->total_ns, folded->max_ns),
		.self = qp_recent_states_take(callstack->recent, folded->self_ns, folded->max_ns,
					      &caller->self),
		.fiber = callstack->fiber,
		.depth = callstack->depth,
		.complete = true,
		.outermost = !activity->open,
	};
	if (call.outermost)
		call.counted = call.total;
	if (callstack->context->observers->wants_stacks)
		call.stack = qp_stacks_extend(callstack->context->stacks,
					      qp_callstack_stack(callstack), folded->function);

	struct qp_figures *figures = &folded->function->figures;
	add_folded_durations(&figures->durations, folded);
	qp_times_add(&figures->self, &call.self);
	qp_times_add(&figures->total, &call.counted);
	qp_times_add(&activity->counted, &call.counted);
	figures->excluded_calls += folded->excluded;
	/* Each call is first taken for the caller's, and then claimed by the one that made it. */
	caller->function->figures.callees += folded->calls - folded->callees;
	figures->callees += folded->callees;
	callstack->thread->calls += folded->calls;
	QP_NOTIFY(callstack->context->observers, on_folded, &call, folded->calls);
}
