/*
 * The time that the hooks take beyond the cost of the recorded calls: stalls, and the hooks of
 * excluded calls. Both lie after the last entry or exit, so they are a part of the innermost open
 * call's self time. They are counted beside that time and never taken out of it.
 */
#include "analyzer/model/frames.h"

static struct qp_figures *innermost_figures(const struct qp_callstack *callstack)
{
	return &callstack->frames[callstack->depth].function->figures;
}

void qp_callstack_stall(struct qp_callstack *callstack, uint64_t stalled_ns, uint64_t time_ns)
{
	if (callstack->phase != QP_CALLSTACK_LIVE)
		return;
	qp_frames_pass_time(callstack, time_ns);
	qp_frames_settle(callstack);
	stalled_ns = MIN(stalled_ns, callstack->now_ns - callstack->stepped_ns);
	callstack->settled_at.stalled_ns += stalled_ns;
	if (qp_frames_are_counted(callstack))
		innermost_figures(callstack)->stalled_ns += stalled_ns;
	struct qp_overhead overhead = { callstack->thread, callstack->now_ns - stalled_ns,
					callstack->now_ns, stalled_ns, .is_stall = true };
	if (stalled_ns)
		QP_TELL(callstack->context->audience, on_overhead, &overhead);
}

void qp_callstack_exclude(struct qp_callstack *callstack, uint64_t calls, uint64_t time_ns)
{
	if (callstack->phase != QP_CALLSTACK_LIVE)
		return;
	uint64_t cost_ps = calls * callstack->context->costs->excluded_ps;
	qp_frames_add_hook_cost(callstack, cost_ps);
	if (qp_frames_are_counted(callstack))
		innermost_figures(callstack)->excluded_calls += calls;
	uint64_t since_ns = callstack->stepped_ns;
	struct qp_overhead overhead = { callstack->thread, since_ns, MAX(time_ns, since_ns),
					.ns = cost_ps / 1000 };
	overhead.ns = MIN(overhead.ns, overhead.end_ns - since_ns);
	QP_TELL(callstack->context->audience, on_overhead, &overhead);
}
