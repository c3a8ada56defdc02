/*
 * The time that the hooks take beyond the cost of the recorded calls: stalls, and the hooks of
 * excluded and dropped calls. They lie after the last entry or exit, so they are a part of the
 * innermost open call's self time. They are counted beside that time and never taken out of it.
 */
#include "analyzer/model/frames.h"

static struct qp_figures *innermost_figures(const struct qp_callstack *callstack)
{
	return &callstack->frames[callstack->depth].function->figures;
}

static uint64_t earliest_stall_ns(const struct qp_callstack *callstack)
{
	bool follows_gap = callstack->gap_until_ns == callstack->stepped_ns;
	uint64_t call_began_ns = callstack->depth ? callstack->frames[callstack->depth].begin_ns
						  : callstack->epoch_start.time_ns;
	return MAX(call_began_ns, follows_gap ? callstack->gap_after_ns : callstack->stepped_ns);
}

void qp_callstack_stall(struct qp_callstack *callstack, uint64_t stalled_ns, uint64_t time_ns)
{
	if (callstack->phase != QP_CALLSTACK_LIVE)
		return;
	qp_frames_pass_time(callstack, time_ns);
	qp_frames_settle(callstack);
	qp_frames_end_span(callstack);
	uint64_t begin_ns = callstack->now_ns -
			    MIN(stalled_ns, callstack->now_ns - earliest_stall_ns(callstack));
	/* The wait for a CPU after a preemption would have come without the hooks, too. */
	stalled_ns = callstack->now_ns - begin_ns -
		     qp_recent_states_ready_since(callstack->recent, begin_ns);
	callstack->settled_at.stalled_ns += stalled_ns;
	if (qp_frames_are_counted(callstack))
		innermost_figures(callstack)->stalled_ns += stalled_ns;
	struct qp_overhead overhead = { callstack->thread, begin_ns, callstack->now_ns, stalled_ns,
					.is_stall = true };
	if (stalled_ns)
		QP_NOTIFY(callstack->context->observers, on_overhead, &overhead);
}

static void add_unshown_cost(struct qp_callstack *callstack, uint64_t cost_ps, uint64_t time_ns)
{
	qp_frames_add_hook_cost(callstack, cost_ps);
	uint64_t since_ns = callstack->stepped_ns;
	struct qp_overhead overhead = { callstack->thread, since_ns, MAX(time_ns, since_ns),
					.ns = cost_ps / 1000 };
	QP_NOTIFY(callstack->context->observers, on_overhead, &overhead);
}

void qp_callstack_exclude(struct qp_callstack *callstack, uint64_t calls, uint64_t time_ns)
{
	if (callstack->phase != QP_CALLSTACK_LIVE)
		return;
	if (qp_frames_are_counted(callstack))
		innermost_figures(callstack)->excluded_calls += calls;
	add_unshown_cost(callstack, calls * callstack->context->costs->excluded_ps, time_ns);
}

void qp_callstack_count_dropped(struct qp_callstack *callstack, uint64_t calls, uint64_t time_ns)
{
	if (callstack->phase != QP_CALLSTACK_LIVE)
		return;
	if (qp_frames_are_counted(callstack))
		innermost_figures(callstack)->dropped_calls += calls;
	add_unshown_cost(callstack, calls * callstack->context->costs->call_ps, time_ns);
}
