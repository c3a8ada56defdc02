#include "analyzer/model/engine.h"
#include "analyzer/model/pairs.h"

/* The inode of the first PID namespace, the same on every kernel. */
#define ROOT_PID_NS UINT64_C(0xeffffffc)
/* More records than this are not kept waiting for a producer that has fallen silent. */
#define MAX_QUEUED (1U << 19)
#define MAX_NOTES 100

struct qp_model *qp_model_create(const struct qp_selection *selection)
{
	struct qp_model *model = g_new0(struct qp_model, 1);
	if (selection)
		model->selection = *selection;
	model->facts.has_chosen_end = model->selection.end.kind != QP_BOUND_NONE;
	model->facts.scheduler_pid_ns = ROOT_PID_NS;
	model->notes = g_ptr_array_new_with_free_func(g_free);
	model->functions = qp_functions_create();
	model->calls.functions = model->functions;
	model->calls.costs = &model->facts.costs;
	model->calls.observers = &model->observers;
	model->calls.stacks = qp_stacks_create();
	model->with_pending_steps = g_ptr_array_new();
	model->fibers = qp_fibers_create();
	model->self_parts = qp_self_parts_create();
	model->futex_counters = qp_futex_counters_create();
	model->throttling = qp_throttling_create();
	model->cpus = g_array_new(FALSE, TRUE, sizeof(struct qp_cpu));
	qp_tasks_init(model);
	return model;
}

void qp_model_destroy(struct qp_model *model)
{
	if (!model)
		return;
	qp_queue_clear(&model->queue);
	qp_tasks_deinit(model);
	g_array_unref(model->cpus);
	g_hash_table_destroy(model->fibers);
	g_hash_table_destroy(model->self_parts);
	g_hash_table_destroy(model->futex_counters);
	qp_throttling_destroy(model->throttling);
	g_ptr_array_unref(model->with_pending_steps);
	qp_stacks_destroy(model->calls.stacks);
	qp_functions_destroy(model->functions);
	g_ptr_array_unref(model->notes);
	g_free(model->facts.host);
	g_free(model);
}

void qp_model_observe(struct qp_model *model, const struct qp_observer *observer, void *data)
{
	struct qp_observers *observers = &model->observers;
	g_assert(observers->count < QP_MAX_OBSERVERS);
	observers->members[observers->count].observer = observer;
	observers->members[observers->count++].data = data;
	observers->wants_enters |= observer->on_enter != NULL;
	observers->wants_calls |= observer->on_call && !observer->on_plain_calls;
	observers->wants_plain_calls |= observer->on_plain_calls != NULL;
	observers->wants_stacks |= observer->wants_stacks;
	observers->wants_marks |= observer->on_mark != NULL;
	observers->wants_spans |= observer->on_span != NULL;
	observers->wants_wakes |= observer->on_wake != NULL;
	observers->wants_delays |= observer->on_delay != NULL;
	observers->wants_migrations |= observer->on_migration != NULL;
}

void qp_model_skip_figures(struct qp_model *model)
{
	model->observers.skips_figures = true;
}

void qp_model_skip_calls_under(struct qp_model *model, uint64_t duration_ns)
{
	model->observers.min_call_ns = duration_ns;
}

static void apply_to_task(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (record->kind == QP_RECORD_STEPS)
		qp_pending_steps_add(model, task, record->reader);
	else if (record->kind == QP_RECORD_DESCRIBE && task && record->policy)
		task->thread.policy = record->policy;
}

static void apply(struct qp_model *model, const struct qp_record *record)
{
	static void (*const appliers[])(struct qp_model *, const struct qp_record *) = {
		[QP_RECORD_SWITCH_OUT] = qp_states_switch_out,
		[QP_RECORD_SWITCH_IN] = qp_states_switch_in,
		[QP_RECORD_WAKE] = qp_states_wake,
		[QP_RECORD_MIGRATE] = qp_states_migrate,
		[QP_RECORD_FORK] = qp_tasks_fork,
		[QP_RECORD_EXEC] = qp_tasks_exec,
		[QP_RECORD_EXIT] = apply_to_task,
		[QP_RECORD_DESCRIBE] = apply_to_task,
		[QP_RECORD_NAME] = apply_to_task,
		[QP_RECORD_ALIAS] = qp_tasks_alias,
		[QP_RECORD_STATE] = qp_states_observe,
		[QP_RECORD_INTERRUPT_ENTER] = qp_cpus_enter_interrupt,
		[QP_RECORD_INTERRUPT_EXIT] = qp_cpus_exit_interrupt,
		[QP_RECORD_SYSCALL_ENTER] = qp_kernel_time_syscall,
		[QP_RECORD_SYSCALL_EXIT] = qp_kernel_time_syscall,
		[QP_RECORD_SCHEDULER_GAP] = qp_states_gap,
		[QP_RECORD_FUNCTION_GAP] = qp_steps_gap,
		[QP_RECORD_STEP] = qp_steps_apply_single,
		[QP_RECORD_STEPS] = apply_to_task,
		[QP_RECORD_SAMPLE] = qp_samples_apply,
		[QP_RECORD_PROCESS_END] = qp_tasks_end_process,
		[QP_RECORD_USER_EVENT] = qp_user_events_apply,
		[QP_RECORD_USER_GAP] = qp_user_events_gap,
		[QP_RECORD_BACKTRACE] = qp_backtrace_apply,
		[QP_RECORD_FAULT] = qp_kernel_time_fault,
		[QP_RECORD_KERNEL_TICK] = qp_kernel_time_tick,
		[QP_RECORD_THROTTLE] = qp_states_throttle,
		[QP_RECORD_LIMIT] = qp_states_limit,
		[QP_RECORD_SOFTIRQ_RAISE] = qp_cpus_raise_softirq,
	};
	model->latest_ns = MAX(model->latest_ns, record->time_ns);
	appliers[record->kind](model, record);
}

static uint64_t bound_ns(const struct qp_model *model, struct qp_bound bound, uint64_t otherwise)
{
	if (bound.kind == QP_BOUND_NONE)
		return otherwise;
	return bound.ns + (bound.kind == QP_BOUND_RELATIVE ? model->facts.first_ns : 0);
}

static void begin_range(struct qp_model *model)
{
	uint64_t begin_ns = model->facts.begin_ns;
	if (begin_ns)
		qp_pending_steps_apply_all(model, 0, begin_ns - 1);
	model->observers.listening = true;
	QP_FOR_EACH(struct qp_task, task, model->tasks) {
		if (task->thread.ended || (task->said_end && !task->thread.scheduled)) {
			task->thread.selected = false;
			continue;
		}
		task->since_ns = task->last_step_ns = task->thread.begin_ns = begin_ns;
		if (task->own_stack)
			qp_callstack_restart(task->own_stack, begin_ns);
		if (task->estimates)
			qp_callstack_restart(qp_estimates_callstack(task), begin_ns);
	}
	qp_fibers_restart(model, begin_ns);
}

static void end_range(struct qp_model *model, uint64_t end_ns, bool at_trace_end)
{
	qp_pending_steps_apply_all(model, 0, end_ns);
	model->finished = true;
	model->facts.end_ns = MAX(end_ns, model->facts.begin_ns);
	for (int32_t cpu = 0; cpu < (int32_t)model->cpus->len; cpu++)
		qp_cpus_vacate(model, cpu, end_ns);
	QP_FOR_EACH(struct qp_task, task, model->tasks) {
		bool goes_on = !task->said_end && (task->thread.watched || !at_trace_end);
		bool is_there = task->thread.scheduled || goes_on;
		qp_task_end(model, task, is_there ? end_ns : task->last_step_ns);
		task->thread.selected &= model->observers.listening;
		qp_pending_steps_discard(task);
	}
	qp_fibers_stop(model, NULL, end_ns);
	qp_throttling_finish(model, at_trace_end);
	g_ptr_array_set_size(model->with_pending_steps, 0);
	qp_queue_clear(&model->queue);

	if (model->calls.met_depth_limit)
		qp_model_note(model, "Calls deeper than %d are counted as their caller's own time.",
			      QP_MAX_DEPTH);
	if (model->calls.met_tag_limit)
		qp_model_note(model, "A call has over %d tags; the later ones are left out.",
			      QP_MAX_TAGS);
	if (model->calls.met_pair_limit)
		qp_model_note(model,
			      "A thread has over %d spans open, so the oldest are incomplete. See "
			      "that --span names the right end event and field.",
			      QP_MAX_OPEN_PAIRS);
	if (qp_stacks_overflowed(model->calls.stacks))
		qp_model_note(
			model,
			"There are over %u different stacks; the later ones lack their callers. "
			"Narrow the range with --begin and --end.",
			QP_MAX_STACKS);
	QP_NOTIFY(&model->observers, on_progress, model->facts.end_ns);
}

/* Begins and ends the selected range as time passes its bounds. False once it is over. */
static bool reach(struct qp_model *model, uint64_t time_ns)
{
	if (G_UNLIKELY(!model->started)) {
		model->started = true;
		model->facts.first_ns = time_ns;
		model->facts.begin_ns = MAX(time_ns, bound_ns(model, model->selection.begin, 0));
	}
	uint64_t end_ns = bound_ns(model, model->selection.end, UINT64_MAX);
	if (!model->observers.listening && MIN(time_ns, end_ns) >= model->facts.begin_ns)
		begin_range(model);
	if (time_ns > end_ns)
		end_range(model, end_ns, false);
	return !model->finished;
}

static bool apply_next(struct qp_model *model, uint64_t until_ns)
{
	struct qp_queued next;
	if (!qp_queue_pop(&model->queue, until_ns, &next))
		return false;
	if (reach(model, next.record.time_ns))
		apply(model, &next.record);
	else
		qp_record_discard(&next.record);
	return true;
}

void qp_model_add(struct qp_model *model, const struct qp_record *record)
{
	qp_queue_push(&model->queue, record);
	if (model->finished) {
		qp_queue_clear(&model->queue);
	} else if (qp_queue_length(&model->queue) > MAX_QUEUED) {
		apply_next(model, UINT64_MAX);
		qp_pending_steps_apply_all(model, 0, model->latest_ns);
	}
}

void qp_model_advance(struct qp_model *model, uint64_t time_ns)
{
	if (time_ns <= model->now_ns || model->finished)
		return;
	model->now_ns = time_ns;
	while (apply_next(model, time_ns))
		continue;
	if (!model->started || model->finished || !reach(model, time_ns))
		return;
	/* So a range that begins at this time gets all that follows, also a step that comes late.
	 */
	if (model->with_pending_steps->len)
		qp_pending_steps_apply_all(model, 0, time_ns - 1);
	qp_throttling_advance(model, time_ns);
	model->facts.end_ns = time_ns;
	QP_NOTIFY(&model->observers, on_progress, time_ns - 1);
}

void qp_model_finish(struct qp_model *model)
{
	while (apply_next(model, UINT64_MAX))
		continue;
	/* The last steps may reach past the last record, and across a bound. */
	uint64_t bounds[] = { model->facts.begin_ns - 1,
			      bound_ns(model, model->selection.end, UINT64_MAX) };
	for (size_t i = 0; i < G_N_ELEMENTS(bounds) && model->started && !model->finished; i++) {
		qp_pending_steps_apply_all(model, 0, bounds[i]);
		if (model->with_pending_steps->len)
			reach(model, bounds[i] + 1);
	}
	if (!model->finished)
		end_range(model, MAX(model->latest_ns, model->now_ns), true);
}

bool qp_model_is_past_end(const struct qp_model *model)
{
	return model->finished;
}

void qp_model_use_scheduler(struct qp_model *model, enum qp_scheduler scheduler)
{
	model->facts.scheduler = MAX(model->facts.scheduler, scheduler);
}

const char *qp_scheduler_name(enum qp_scheduler scheduler)
{
	static const char *const names[] = {
		"none", "self", "perf-switch", "perf", "bpf", "lttng"
	};
	return names[scheduler];
}

void qp_model_note(struct qp_model *model, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *note = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (model->notes->len < MAX_NOTES &&
	    !g_ptr_array_find_with_equal_func(model->notes, note, g_str_equal, NULL))
		g_ptr_array_add(model->notes, g_steal_pointer(&note));
}

const GPtrArray *qp_model_notes(const struct qp_model *model)
{
	return model->notes;
}

const struct qp_selection *qp_model_selection(const struct qp_model *model)
{
	return &model->selection;
}

bool qp_model_wants_tags(const struct qp_model *model, enum qp_user_event_kind kind)
{
	const struct qp_observers *observers = &model->observers;
	if (kind == QP_USER_MARK)
		return observers->wants_marks;
	return kind == QP_USER_BEGIN && (observers->wants_calls || observers->wants_plain_calls);
}

struct qp_facts *qp_model_facts(struct qp_model *model)
{
	return &model->facts;
}

struct qp_functions *qp_model_functions(struct qp_model *model)
{
	return model->functions;
}

const GPtrArray *qp_model_threads(const struct qp_model *model)
{
	return model->tasks;
}

/* The hooks report a state only after it ends, so only a scheduler knows it up to the present. */
static uint64_t known_until(const struct qp_model *model, const struct qp_task *task)
{
	bool measures_itself = model->facts.scheduler == QP_SCHEDULER_SELF || task->said_end;
	return measures_itself ? task->last_step_ns : model->now_ns;
}

void qp_model_visit_open_calls(struct qp_model *model,
			       void (*visit)(void *data, const struct qp_call *call), void *data)
{
	QP_FOR_EACH(struct qp_task, task, model->tasks) {
		struct qp_callstack *callstack = qp_task_shown_callstack(task);
		if (callstack && task->thread.selected && model->observers.listening)
			qp_callstack_visit_open(callstack, known_until(model, task), visit, data);
	}
}

struct qp_times qp_model_thread_times(const struct qp_model *model, const struct qp_thread *thread)
{
	const struct qp_task *task = (const struct qp_task *)thread;
	struct qp_times times = thread->times;
	if (!thread->ended && known_until(model, task) > task->since_ns)
		times.ns[thread->state] += known_until(model, task) - task->since_ns;
	return times;
}
