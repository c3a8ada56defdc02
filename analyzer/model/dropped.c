#include "analyzer/model/dropped.h"

#include "analyzer/model/frames.h"

static bool has_any(const struct qp_callstack *callstack)
{
	return qp_functions_dropped(callstack->context->functions)->len;
}

static void push_level(struct qp_callstack *callstack, bool is_dropped)
{
	if (!callstack->levels)
		callstack->levels = g_byte_array_new();
	g_byte_array_append(callstack->levels, &(guint8){ is_dropped }, 1);
	callstack->dropped_levels += is_dropped;
}

static guint level_count(const struct qp_callstack *callstack)
{
	return callstack->levels ? callstack->levels->len : 0;
}

static bool is_innermost_dropped(const struct qp_callstack *callstack)
{
	return level_count(callstack) && callstack->levels->data[callstack->levels->len - 1];
}

/* Returns how many of the calls were of dropped functions. */
static uint32_t pop_levels(struct qp_callstack *callstack, uint32_t count)
{
	uint32_t before = callstack->dropped_levels;
	for (; count && level_count(callstack); count--)
		callstack->dropped_levels -= callstack->levels->data[--callstack->levels->len];
	return before - callstack->dropped_levels;
}

static bool is_of_dropped(const struct qp_callstack *callstack, const struct qp_step *step)
{
	return step->function ? step->function->is_dropped : is_innermost_dropped(callstack);
}

static void follow_recorded(struct qp_callstack *callstack, const struct qp_step *step)
{
	if (step->kind == QP_STEP_ENTER)
		push_level(callstack, false);
	else
		while (pop_levels(callstack, 1))
			continue;
}

static void count_calls(struct qp_callstack *callstack, struct qp_function *function,
			uint64_t calls, uint64_t time_ns)
{
	function->dropped.calls_read += calls;
	qp_callstack_count_dropped(callstack, calls, time_ns);
}

static void follow_dropped(struct qp_callstack *callstack, const struct qp_step *step)
{
	qp_callstack_go_live(callstack, step->time_ns);
	if (step->kind == QP_STEP_ENTER) {
		push_level(callstack, true);
		count_calls(callstack, step->function, 1, step->time_ns);
	} else if (is_innermost_dropped(callstack)) {
		pop_levels(callstack, 1);
	} else if (!qp_frames_count_hooked(callstack)) {
		callstack->unseen -= callstack->unseen > 0;
	}
}

static bool is_due_call(const struct qp_step *step, uint64_t until_ns)
{
	return step->time_ns <= until_ns &&
	       (step->kind == QP_STEP_ENTER || step->kind == QP_STEP_EXIT);
}

size_t qp_dropped_run(struct qp_callstack *callstack, const struct qp_step *steps, size_t count,
		      uint64_t until_ns)
{
	if (!has_any(callstack))
		return qp_callstack_run(callstack, steps, count, until_ns);
	if (!count || !is_due_call(steps, until_ns))
		return 0;
	if (callstack->phase != QP_CALLSTACK_LIVE)
		pop_levels(callstack, UINT32_MAX);
	size_t done = 0;
	for (; done < count && is_due_call(&steps[done], until_ns) &&
	       !is_of_dropped(callstack, &steps[done]);
	     done++)
		follow_recorded(callstack, &steps[done]);
	if (done)
		return qp_callstack_run(callstack, steps, done, until_ns);
	follow_dropped(callstack, steps);
	return 1;
}

void qp_dropped_unwind(struct qp_callstack *callstack, uint32_t count, uint64_t time_ns)
{
	qp_callstack_unwind(callstack, count - pop_levels(callstack, count), time_ns);
}

static uint32_t count_recorded_below(const struct qp_callstack *callstack, uint32_t level)
{
	uint32_t recorded = level;
	for (uint32_t i = 0; i < MIN(level, level_count(callstack)); i++)
		recorded -= callstack->levels->data[i];
	return recorded;
}

void qp_dropped_match(struct qp_callstack *callstack, const struct qp_step_stack *actual,
		      uint64_t time_ns)
{
	if (!has_any(callstack) || actual->listed > actual->depth ||
	    actual->depth > 2 * QP_MAX_DEPTH) {
		qp_callstack_match(callstack, actual, time_ns);
		return;
	}
	/* What is known of the calls below the listed ones stays. */
	uint32_t unlisted = actual->depth - actual->listed;
	uint32_t kept = callstack->phase == QP_CALLSTACK_STOPPED ? 0 : unlisted;
	pop_levels(callstack, level_count(callstack) - MIN(kept, level_count(callstack)));
	while (level_count(callstack) < unlisted)
		push_level(callstack, false);

	g_autofree struct qp_function **functions = g_new(struct qp_function *, actual->listed);
	struct qp_step_stack recorded = { .functions = functions,
					  .inherited = QP_UNKNOWN_INHERITANCE };
	for (uint32_t i = 0; i < actual->listed; i++) {
		push_level(callstack, actual->functions[i]->is_dropped);
		if (!actual->functions[i]->is_dropped)
			functions[recorded.listed++] = actual->functions[i];
	}
	recorded.depth = actual->depth - callstack->dropped_levels;
	recorded.intact = count_recorded_below(callstack, actual->intact);
	if (actual->inherited != QP_UNKNOWN_INHERITANCE)
		recorded.inherited = count_recorded_below(callstack, actual->inherited);
	qp_callstack_match(callstack, &recorded, time_ns);
}

void qp_dropped_fold(struct qp_callstack *callstack, const struct qp_step_folded *folded,
		     uint64_t time_ns)
{
	if (folded->function->is_dropped)
		count_calls(callstack, folded->function, folded->calls, time_ns);
	else
		qp_callstack_fold(callstack, folded, time_ns);
}

uint32_t qp_dropped_depth(const struct qp_callstack *callstack)
{
	return qp_frames_count_hooked(callstack) + callstack->dropped_levels;
}
