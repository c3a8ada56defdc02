#include "runtime/hooks/calls/late.h"

static bool is_open(const struct qp_stack *stack, uintptr_t function)
{
	for (const struct qp_frame *frame = stack->top; frame > stack->frames; frame--)
		if (frame->function == function)
			return true;
	return false;
}

/* If all are taken, the function that was called longest ago gives up its own. */
static struct qp_pace *pace_of(struct qp_thread *thread, uintptr_t function)
{
	struct qp_paced *oldest = thread->paced;
	for (struct qp_paced *paced = thread->paced; paced < thread->paced + QP_PACED; paced++) {
		if (paced->function == function)
			return &paced->pace;
		if (paced->pace.last_ns < oldest->pace.last_ns ||
		    (!paced->function && oldest->function))
			oldest = paced;
	}
	oldest->function = function;
	oldest->pace.last_ns = oldest->pace.period_ns = oldest->pace.count = 0;
	return &oldest->pace;
}

void qp_late_check(struct qp_thread *thread, uintptr_t function, uint64_t now_ns, uint64_t limit_ns)
{
	if (!thread->is_recording || is_open(&thread->stack, function))
		return;
	/* The calls of a pause, or between two recordings, were not seen. */
	uint32_t era = thread->session + thread->pause_count + thread->idle_count;
	for (unsigned i = 0; thread->paced_era != era && i < QP_PACED; i++)
		thread->paced[i].pace.last_ns = 0;
	thread->paced_era = era;
	if (qp_pace_is_late(pace_of(thread, function), now_ns, limit_ns))
		QP_ADD(qp_process.control->late_calls, 1);
}
