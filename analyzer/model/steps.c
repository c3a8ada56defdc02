/*
 * Applies a thread's steps to its call stack. Batches stay pending, and encoded, until the
 * scheduler's records of their time have been applied; they are then applied in order.
 */
#include "analyzer/model/dropped.h"
#include "analyzer/model/engine.h"

#define BUFFERED_STEPS 512

struct qp_pending_steps {
	GQueue readers;
	bool applying;
	size_t next, count;
	struct qp_step steps[BUFFERED_STEPS];
};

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
	mark.depth = task->callstack->depth;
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

/* Another thread may have run a fiber, in steps that still wait. */
static void catch_up(struct qp_model *model, const struct qp_task *task, uint64_t time_ns)
{
	if (task->thread.pid)
		qp_pending_steps_apply_all(model, task->thread.pid, time_ns);
}

/* The page faults of a stall are qprof's own. */
static void disown_faults(struct qp_task *task, uint64_t stalled_ns, uint64_t time_ns)
{
	struct qp_recent_faults *faults = &task->recent_faults;
	if (!faults->function || faults->begin_ns + stalled_ns < time_ns)
		return;
	struct qp_figures *figures = &faults->function->figures;
	figures->faults.count -= faults->counted.count;
	figures->faults.major -= faults->counted.major;
	figures->fault_ns -= faults->ns;
	*faults = (struct qp_recent_faults){ 0 };
}

static void apply_other(struct qp_model *model, struct qp_task *task, const struct qp_step *step)
{
	uint64_t time_ns = task->last_step_ns = MAX(task->last_step_ns, step->time_ns);
	switch (step->kind) {
	case QP_STEP_UNWIND:
		qp_dropped_unwind(task->callstack, step->number, time_ns);
		break;
	case QP_STEP_STACK:
		if (task->thread.suspended_since_ns)
			task->thread.suspended_ns += time_ns - task->thread.suspended_since_ns;
		task->thread.suspended_since_ns = 0;
		task->thread.has_calls |= step->stack->depth > 0;
		qp_dropped_match(task->callstack, step->stack, time_ns);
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
		if (step->value)
			catch_up(model, task, time_ns);
		qp_fibers_switch(model, task, step->value, time_ns);
		break;
	case QP_STEP_UNSEEN_SWITCH:
		catch_up(model, task, time_ns);
		qp_fibers_switch_unseen(model, task, step->value, time_ns);
		break;
	case QP_STEP_FIBER_END:
		catch_up(model, task, time_ns);
		qp_fibers_end(model, task, step->value, time_ns);
		break;
	case QP_STEP_STATE:
	case QP_STEP_CPU:
		apply_own_measurement(model, task, step);
		break;
	case QP_STEP_FOLDED:
		task->thread.has_calls = true;
		qp_dropped_fold(task->callstack, step->folded, time_ns);
		break;
	case QP_STEP_MARK:
	case QP_STEP_COUNTER:
		task->thread.has_calls = true;
		notify_mark(model, task, step);
		break;
	case QP_STEP_TAG:
		model->calls.met_tag_limit |= !qp_callstack_tag(task->callstack, step->tag);
		break;
	case QP_STEP_STALL:
		disown_faults(task, step->value, time_ns);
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

static void give_callstack(struct qp_model *model, struct qp_task *task)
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
}

void qp_steps_prepare_change(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	give_callstack(model, task);
	if (task->estimates)
		qp_estimates_give_way(model, task, time_ns);
	if (time_ns > task->next_snapshot_ns)
		notify_stack_snapshot(model, task, time_ns);
}

size_t qp_steps_apply(struct qp_model *model, struct qp_task *task, const struct qp_step *steps,
		      size_t count, uint64_t until_ns)
{
	give_callstack(model, task);
	size_t done = 0;
	while (done < count && steps[done].time_ns <= until_ns) {
		if (task->estimates && steps[done].kind <= QP_STEP_STACK)
			qp_estimates_give_way(model, task, steps[done].time_ns);
		if (steps[done].time_ns > task->next_snapshot_ns)
			notify_stack_snapshot(model, task, steps[done].time_ns);
		size_t calls = qp_dropped_run(task->callstack, steps + done, count - done,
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

void qp_pending_steps_add(struct qp_model *model, struct qp_task *task,
			  struct qp_step_reader *reader)
{
	if (!task->pending) {
		task->pending = g_new(struct qp_pending_steps, 1);
		g_queue_init(&task->pending->readers);
		task->pending->applying = false;
		task->pending->next = task->pending->count = 0;
		g_ptr_array_add(model->with_pending_steps, task);
	}
	g_queue_push_tail(&task->pending->readers, reader);
}

static bool refill(struct qp_pending_steps *pending)
{
	struct qp_step_reader *reader;
	pending->next = pending->count = 0;
	while ((reader = g_queue_peek_head(&pending->readers))) {
		pending->count = reader->read(reader, pending->steps, BUFFERED_STEPS);
		if (pending->count)
			return true;
		reader->destroy(g_queue_pop_head(&pending->readers));
	}
	return false;
}

void qp_pending_steps_apply(struct qp_model *model, struct qp_task *task, uint64_t until_ns)
{
	struct qp_pending_steps *pending = task->pending;
	if (!pending || pending->applying)
		return;
	pending->applying = true;
	while (pending->next < pending->count || refill(pending)) {
		pending->next += qp_steps_apply(model, task, pending->steps + pending->next,
						pending->count - pending->next, until_ns);
		if (pending->next < pending->count)
			break;
	}
	pending->applying = false;
}

bool qp_pending_steps_is_empty(const struct qp_task *task)
{
	return !task->pending || g_queue_is_empty(&task->pending->readers);
}

void qp_pending_steps_apply_all(struct qp_model *model, int32_t pid, uint64_t until_ns)
{
	QP_FOR_EACH(struct qp_task, task, model->with_pending_steps)
		if (!pid || task->thread.pid == pid)
			qp_pending_steps_apply(model, task, until_ns);
	if (pid)
		return;
	for (guint i = model->with_pending_steps->len; i--;) {
		struct qp_task *task = model->with_pending_steps->pdata[i];
		if (qp_pending_steps_is_empty(task)) {
			qp_pending_steps_discard(task);
			g_ptr_array_remove_index_fast(model->with_pending_steps, i);
		}
	}
}

void qp_pending_steps_discard(struct qp_task *task)
{
	struct qp_step_reader *reader;
	while (task->pending && (reader = g_queue_pop_head(&task->pending->readers)))
		reader->destroy(reader);
	g_clear_pointer(&task->pending, g_free);
}
