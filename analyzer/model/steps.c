#include "analyzer/model/engine.h"

void qp_steps_stop(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	if (!task->callstack)
		return;
	if (task->callstack->phase != QP_CALLSTACK_STOPPED) {
		task->thread.last_stack = qp_callstack_stack(task->callstack);
		task->thread.suspended_since_ns = time_ns;
	}
	qp_callstack_stop(task->callstack, time_ns);
	qp_callstack_stop(task->own_stack, time_ns);
	if (model->facts.scheduler == QP_SCHEDULER_SELF)
		qp_task_set_state(model, task, QP_UNKNOWN, time_ns, QP_NO_CPU);
}

static void notify_mark(struct qp_model *model, const struct qp_task *task,
			const struct qp_step *step)
{
	struct qp_mark mark = { .thread = &task->thread, .time_ns = task->last_step_ns };
	mark.is_counter = step->kind == QP_STEP_COUNTER;
	mark.label = mark.is_counter ? step->counter->label : step->function;
	mark.value = mark.is_counter ? step->counter->value : 0;
	if (task->thread.selected)
		QP_NOTIFY(&model->observers, on_mark, &mark);
}

/* With the `self` source, the hooks say what a scheduler would. */
static void apply_own_measurement(struct qp_model *model, struct qp_task *task,
				  const struct qp_step *step)
{
	if (model->facts.scheduler != QP_SCHEDULER_SELF)
		return;
	if (step->kind == QP_STEP_CPU) {
		bool was_ready = task->thread.state == QP_READY;
		if (qp_cpus_get(model, (int32_t)step->number))
			qp_task_move_to(model, task, (int32_t)step->number, task->last_step_ns,
					was_ready ? task->last_step_ns - task->since_ns : 0);
	} else if (step->number < QP_STATE_COUNT && step->number != task->thread.state) {
		if (task->thread.state == QP_RUNNING && step->number != QP_UNKNOWN &&
		    model->observers.listening)
			task->thread.switches++;
		qp_task_set_state(model, task, step->number, task->last_step_ns, QP_NO_CPU);
	}
}

static void apply_other(struct qp_model *model, struct qp_task *task, const struct qp_step *step)
{
	uint64_t time_ns = task->last_step_ns = MAX(task->last_step_ns, step->time_ns);
	switch (step->kind) {
	case QP_STEP_UNWIND:
		qp_callstack_unwind(task->callstack, step->number, time_ns);
		break;
	case QP_STEP_STACK:
		if (task->thread.suspended_since_ns)
			task->thread.suspended_ns += time_ns - task->thread.suspended_since_ns;
		task->thread.suspended_since_ns = 0;
		task->thread.has_calls |= step->stack->depth > 0;
		qp_callstack_match(task->callstack, step->stack, time_ns);
		break;
	case QP_STEP_GAP:
		qp_callstack_begin_gap(task->callstack, time_ns);
		break;
	case QP_STEP_STOP:
		qp_steps_stop(model, task, time_ns);
		qp_fibers_stop(model, task, time_ns);
		break;
	case QP_STEP_END:
		qp_steps_stop(model, task, time_ns);
		task->said_end = true;
		break;
	case QP_STEP_FIBER:
		qp_fibers_switch(model, task, step->value, time_ns);
		break;
	case QP_STEP_UNSEEN_SWITCH:
		qp_fibers_switch_unseen(model, task, step->value, time_ns);
		break;
	case QP_STEP_FIBER_END:
		qp_fibers_end(model, task, step->value, time_ns);
		break;
	case QP_STEP_STATE:
	case QP_STEP_CPU:
		apply_own_measurement(model, task, step);
		break;
	case QP_STEP_FOLDED:
		task->thread.has_calls = true;
		qp_callstack_fold(task->callstack, step->folded, time_ns);
		break;
	case QP_STEP_MARK:
	case QP_STEP_COUNTER:
		task->thread.has_calls = true;
		notify_mark(model, task, step);
		break;
	case QP_STEP_STALL:
		qp_callstack_stall(task->callstack, step->value, time_ns);
		break;
	case QP_STEP_EXCLUDED:
		qp_callstack_exclude(task->callstack, step->value, time_ns);
		break;
	case QP_STEP_ENTER:
	case QP_STEP_EXIT:
		break;
	}
}

static void notify_stack_snapshot(struct qp_model *model, struct qp_task *task, uint64_t until_ns)
{
	const struct qp_observers *observers = &model->observers;
	uint64_t next_ns = observers->listening ? UINT64_MAX : model->facts.begin_ns;
	for (unsigned i = 0; observers->listening && i < observers->count; i++) {
		const struct qp_observer *observer = observers->members[i].observer;
		if (!observer->on_stack_snapshot)
			continue;
		struct qp_stack_snapshot snapshot = { &task->thread, NULL, task->callstack->fiber,
						      until_ns };
		if (task->callstack->phase == QP_CALLSTACK_LIVE)
			snapshot.stack = qp_callstack_stack(task->callstack);
		uint64_t wanted_ns =
			observer->on_stack_snapshot(observers->members[i].data, &snapshot);
		next_ns = MIN(next_ns, wanted_ns);
	}
	task->next_snapshot_ns = MAX(next_ns, until_ns);
}

size_t qp_steps_apply(struct qp_model *model, struct qp_task *task, const struct qp_step *steps,
		      size_t count, uint64_t until_ns)
{
	if (!task->own_stack) {
		task->own_stack = qp_callstack_create(&model->calls, &task->thread, 0);
		/* Where the steps do not say, what a child has open without an entry is inherited.
		 */
		if (task->is_forked && task->thread.pid == task->thread.tid)
			task->own_stack->inherited = QP_UNKNOWN_INHERITANCE;
	}
	if (!task->callstack)
		task->callstack = task->own_stack;
	size_t done = 0;
	while (done < count && steps[done].time_ns <= until_ns) {
		if (task->estimates && steps[done].kind <= QP_STEP_STACK)
			qp_estimates_give_way(model, task, steps[done].time_ns);
		if (steps[done].time_ns > task->next_snapshot_ns)
			notify_stack_snapshot(model, task, steps[done].time_ns);
		size_t calls = qp_callstack_run(task->callstack, steps + done, count - done,
						MIN(until_ns, task->next_snapshot_ns));
		if (calls) {
			if (!task->thread.first_call_ns)
				task->thread.first_call_ns = steps[done].time_ns;
			task->thread.last_call_ns = task->callstack->now_ns;
			task->last_step_ns = MAX(task->last_step_ns, task->callstack->now_ns);
			task->thread.has_calls = true;
			task->thread.last_stack = NULL;
			task->said_end = false;
			done += calls;
		} else {
			apply_other(model, task, &steps[done++]);
		}
	}
	model->facts.has_steps |= task->thread.has_calls;
	model->latest_ns = MAX(model->latest_ns, task->last_step_ns);
	return done;
}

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
	if (record->single.depth_plus_one && callstack && callstack->depth > actual &&
	    callstack->phase == QP_CALLSTACK_LIVE)
		qp_callstack_unwind(callstack, callstack->depth - actual, record->time_ns);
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
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task || step.kind == QP_STEP_FOLDED)
		return;

	/* No scheduler told that it came to this CPU, perhaps while events were lost there. */
	const struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	if (cpu && !task->thread.scheduled && task->last_step_cpu != record->cpu &&
	    task->last_step_ns < cpu->function_gap_until_ns)
		qp_steps_gap_in(task, task->last_step_ns);
	task->last_step_cpu = MAX(record->cpu, 0);
	repair_depth(task, record);
	qp_steps_apply(model, task, &step, 1, UINT64_MAX);
}
