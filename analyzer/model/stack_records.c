/*
 * Applies the records about a thread's stack that come one at a time: single steps, gaps in their
 * streams, and samples. Batches of steps go straight to steps.c.
 */
#include "analyzer/model/dropped.h"
#include "analyzer/model/engine.h"

void qp_steps_gap_in(struct qp_task *task, uint64_t time_ns)
{
	bool records_singly = task && task->last_step_cpu != QP_NO_CPU;
	if (records_singly && task->callstack && task->callstack->phase == QP_CALLSTACK_LIVE)
		qp_callstack_begin_gap(task->callstack, time_ns);
}

/* A gap is in one CPU's stream, so it touches only the threads that may have run there. */
void qp_steps_gap(struct qp_model *model, const struct qp_record *record)
{
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	if (cpu)
		cpu->function_gap_until_ns = record->until_ns;
	if (cpu && cpu->occupant_known) {
		qp_steps_gap_in(cpu->occupant, record->time_ns);
		return;
	}
	QP_FOR_EACH(struct qp_task, task, model->tasks)
		if (!cpu || task->last_step_cpu == record->cpu)
			qp_steps_gap_in(task, record->time_ns);
}

/* Calls that the model has open, and the thread has not, ended unrecorded. */
static void repair_depth(struct qp_task *task, const struct qp_record *record)
{
	struct qp_callstack *callstack = task->callstack;
	uint32_t actual = record->single.depth_plus_one - 1;
	if (record->single.depth_plus_one && callstack && qp_dropped_depth(callstack) > actual &&
	    callstack->phase == QP_CALLSTACK_LIVE)
		qp_dropped_unwind(callstack, qp_dropped_depth(callstack) - actual, record->time_ns);
}

void qp_steps_apply_single(struct qp_model *model, const struct qp_record *record)
{
	struct qp_step step = { record->time_ns, record->single.kind, record->single.number,
				.value = record->single.value };
	struct qp_step_counter counter = { record->single.function, record->single.counter_value };
	struct qp_step_stack stack = { .depth = step.number, .inherited = QP_UNKNOWN_INHERITANCE };
	if (step.kind == QP_STEP_COUNTER)
		step.counter = &counter;
	else if (step.kind == QP_STEP_STACK)
		step.stack = &stack;
	g_autofree struct qp_tags *tags = step.kind == QP_STEP_TAG ? record->single.tags : NULL;
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task || step.kind == QP_STEP_FOLDED)
		return;

	/* With no scheduler events, it may have come here while this CPU was losing events. */
	const struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	if (cpu && !task->thread.scheduled && task->last_step_cpu != record->cpu &&
	    task->last_step_ns < cpu->function_gap_until_ns)
		qp_steps_gap_in(task, task->last_step_ns);
	task->last_step_cpu = MAX(record->cpu, 0);
	repair_depth(task, record);
	if (step.kind != QP_STEP_TAG)
		qp_steps_apply(model, task, &step, 1, UINT64_MAX);
	QP_FOR_EACH_TAG(tag, tags) {
		step.tag = &tag;
		qp_steps_apply(model, task, &step, 1, UINT64_MAX);
	}
}

/*
 * How many of the backtrace's frames the open calls stand for. The innermost of those may be
 * missing from it, after a tail call.
 */
static uint32_t count_open_frames(const struct qp_stack *open, const struct qp_sample *backtrace)
{
	for (int i = 0; open && i < QP_RECORDED_CALLS_SEARCHED; open = open->caller, i++)
		for (uint32_t depth = backtrace->depth - 1; depth > 0; depth--)
			if (backtrace->frames[depth - 1].function == open->function)
				return depth;
	return 0;
}

static void enter_with_backtrace(struct qp_model *model, struct qp_task *task,
				 const struct qp_sample *sample, uint64_t time_ns)
{
	bool is_live = task->callstack && task->callstack->phase == QP_CALLSTACK_LIVE;
	const struct qp_stack *stack = is_live ? qp_callstack_stack(task->callstack) : NULL;
	for (uint32_t i = count_open_frames(stack, sample); i < sample->depth; i++) {
		stack = qp_stacks_extend(model->calls.stacks, stack, sample->frames[i].function);
		sample->frames[i].function->in_backtrace |= task->thread.selected;
	}
	struct qp_step step = { time_ns, QP_STEP_ENTER,
				.function = sample->frames[sample->depth - 1].function };
	model->calls.backtrace = stack;
	qp_steps_apply(model, task, &step, 1, UINT64_MAX);
	model->calls.backtrace = NULL;
	/* With no observer of calls, it was entered by a quicker way. */
	if (!task->callstack->too_deep)
		task->callstack->frames[task->callstack->depth].stack = stack;
}

/* The recorded calls, and the dropped functions that the innermost one is in; NULL with none. */
static const struct qp_stack *add_dropped_calls(struct qp_model *model, const struct qp_task *task,
						const struct qp_sample *backtrace)
{
	const struct qp_stack *recorded = qp_task_exact_stack(task, 0);
	const struct qp_stack *stack = recorded;
	uint32_t first = backtrace->depth;
	while (first && (backtrace->frames[first - 1].function->is_dropped ||
			 !backtrace->frames[first - 1].function->is_recorded))
		first--;
	for (uint32_t i = first; i < backtrace->depth; i++)
		if (backtrace->frames[i].function->is_dropped)
			stack = qp_stacks_extend(model->calls.stacks, stack,
						 backtrace->frames[i].function);
	return stack == recorded ? NULL : stack;
}

void qp_samples_apply(struct qp_model *model, const struct qp_record *record)
{
	g_autofree struct qp_sample *sample = record->sample;
	if (!record->thread.tid) {
		QP_FOR_EACH(struct qp_task, task, model->tasks)
			qp_estimates_stop(model, task, record->time_ns);
		return;
	}
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	/* With recorded calls, the hooks tell later of states that lie before this sample. */
	if (!task->thread.scheduled && !task->thread.has_calls)
		task->last_step_ns = MAX(task->last_step_ns, record->time_ns);
	/* It is taken at the switch or a little after. A wait that is over has no use for it. */
	if (sample && sample->kind == QP_SAMPLE_WAITING && task->thread.has_calls &&
	    !task->wait_backtrace) {
		task->backtrace = add_dropped_calls(model, task, sample);
		task->backtrace_ns = record->time_ns;
		if (task->thread.state == QP_BLOCKED || task->thread.state == QP_READY)
			task->wait_backtrace = task->backtrace;
	}
	if (!sample)
		qp_estimates_stop(model, task, record->time_ns);
	else if (sample->kind == QP_SAMPLE_ENTRY)
		enter_with_backtrace(model, task, sample, record->time_ns);
	else
		qp_estimates_take(model, task, g_steal_pointer(&sample), record->time_ns);
}

void qp_backtrace_apply(struct qp_model *model, const struct qp_record *record)
{
	g_autofree struct qp_sample *sample = record->sample;
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	task->thread.has_backtraces = true;
	QP_NOTIFY(&model->observers, on_backtrace, &task->thread, sample, record->time_ns);
	task->backtrace = NULL;
	task->backtrace_ns = record->time_ns;
	/* A thread with recorded calls has only instrumented functions in all of its stacks. */
	if (task->thread.has_calls) {
		task->backtrace = add_dropped_calls(model, task, sample);
		return;
	}
	/* The flat profile needs only the function that takes a page fault. */
	uint32_t first = model->observers.wants_spans ? 0 : sample->depth - 1;
	for (uint32_t i = first; i < sample->depth; i++)
		task->backtrace = qp_stacks_extend(model->calls.stacks, task->backtrace,
						   sample->frames[i].function);
}
