/*
 * Applies the scheduler's records to the threads.
 *
 *     running --switch-out, runnable--> ready   --switch-in--> running
 *     running --switch-out, asleep----> blocked --wake-up----> ready
 *
 * A thread begins as unknown. It becomes unknown again when events are lost, or when a switch
 * contradicts its state: a state is never guessed.
 */
#include "analyzer/model/engine.h"

/* A switch that contradicts the state shows that one is missing, and not when. */
static void disbelieve_state(struct qp_model *model, struct qp_task *task)
{
	qp_task_set_state(model, task, QP_UNKNOWN, task->since_ns, QP_NO_CPU);
	task->on_cpu = false;
}

/* While any CPU lacks events, a thread that is off the others could be running there. */
static enum qp_state off_cpu_state(const struct qp_model *model, enum qp_state state,
				   uint64_t time_ns)
{
	return time_ns < model->scheduler_gap_until_ns ? QP_UNKNOWN : state;
}

static void evict_stranger(struct qp_model *model, int32_t number, const struct qp_task *expected)
{
	struct qp_cpu *cpu = qp_cpus_get(model, number);
	if (!cpu->occupant_known || cpu->occupant == expected)
		return;
	if (cpu->occupant && cpu->occupant->on_cpu && cpu->occupant->thread.cpu == number)
		disbelieve_state(model, cpu->occupant);
	cpu->occupant_known = false;
}

void qp_states_switch_out(struct qp_model *model, const struct qp_record *record)
{
	if (!qp_cpus_get(model, record->cpu))
		return;
	struct qp_task *task = qp_tasks_resolve(model, record);
	evict_stranger(model, record->cpu, task);
	qp_cpus_vacate(model, record->cpu, record->time_ns);
	if (!task)
		return;
	if (!task->on_cpu || task->thread.cpu != record->cpu)
		disbelieve_state(model, task);
	task->on_cpu = false;
	task->thread.cpu = record->cpu;
	task->thread.switches += model->observers.listening;
	if (record->switched.reason == QP_SWITCH_DEAD) {
		qp_task_end(model, task, record->time_ns);
		return;
	}
	enum qp_state state = record->switched.reason == QP_SWITCH_RUNNABLE ? QP_READY : QP_BLOCKED;
	qp_task_set_state(model, task, off_cpu_state(model, state, record->time_ns),
			  record->time_ns, QP_NO_CPU);
	task->thread.priority = record->switched.priority;
	task->slept_ns = record->time_ns;
	task->uninterruptible = record->switched.reason == QP_SWITCH_UNINTERRUPTIBLE;
	if (task->backtrace_ns == record->time_ns && task->thread.state != QP_UNKNOWN)
		task->wait_backtrace = task->backtrace;
	if (task->thread.state == QP_READY && model->observers.wants_delays)
		qp_cpus_get(model, record->cpu)->preempted = task;
}

/* With no wake-ups, the kernel's run-queue delay tells how much of a wait was for a CPU. */
static void end_wait_by_delay(struct qp_model *model, struct qp_task *task,
			      const struct qp_record *record)
{
	uint64_t ready_ns = record->switched.ready_ns;
	uint64_t delay_ns = ready_ns ? ready_ns : record->switched.unknown_ns;
	if (delay_ns)
		qp_task_set_state(model, task, ready_ns ? QP_READY : QP_UNKNOWN,
				  record->time_ns - MIN(delay_ns, record->time_ns), QP_NO_CPU);
}

/* A new thread's first wait for a CPU follows no sleep, and does not count. */
static void count_wakeup(const struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	if (!model->observers.listening || task->thread.state != QP_READY || !task->has_wake ||
	    task->thread.cpu == QP_NO_CPU)
		return;
	uint64_t from_ns = task->since_ns;
	if (task->wake.context == QP_CONTEXT_TIMER && task->wake.deadline_ns)
		from_ns = MIN(from_ns, MAX(task->wake.deadline_ns, task->slept_ns));
	qp_durations_add(&task->thread.wakeup_latencies, time_ns - MIN(time_ns, from_ns));
}

void qp_states_switch_in(struct qp_model *model, const struct qp_record *record)
{
	if (!qp_cpus_get(model, record->cpu))
		return;
	struct qp_task *task = qp_tasks_resolve(model, record);
	evict_stranger(model, record->cpu, task);
	qp_cpus_vacate(model, record->cpu, record->time_ns);
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	bool trusted = record->time_ns >= cpu->scheduler_gap_until_ns;
	cpu->occupant_known = trusted;
	cpu->occupant = trusted ? task : NULL;
	cpu->priority = record->switched.priority;
	cpu->since_ns = record->time_ns;
	if (model->observers.wants_delays)
		qp_throttling_switch_in(model, task, record);
	if (!task)
		return;
	if (task->on_cpu)
		disbelieve_state(model, task);
	if (task->thread.state == QP_BLOCKED)
		end_wait_by_delay(model, task, record);
	count_wakeup(model, task, record->time_ns);
	uint64_t waited_ns = record->time_ns - MIN(record->time_ns, task->since_ns);
	uint64_t ready_ns = task->thread.state == QP_READY ? waited_ns : 0;
	task->thread.priority = record->switched.priority;
	qp_task_set_state(model, task, trusted ? QP_RUNNING : QP_UNKNOWN, record->time_ns,
			  record->cpu);
	qp_task_move_to(model, task, record->cpu, record->time_ns, ready_ns);
	task->on_cpu = trusted;
	task->has_wake = task->being_woken = false;
	if (record->time_ns < cpu->function_gap_until_ns)
		qp_steps_gap_in(task, record->time_ns);
}

/* A sched_wakeup on the woken thread's own CPU may run in an interrupt from the waker's. */
static bool may_be_relayed(const struct qp_task *task, const struct qp_record *record)
{
	return record->wake.stage == QP_WAKE_WAKEUP && record->wake.context == QP_CONTEXT_UNKNOWN &&
	       (record->cpu == task->thread.cpu || task->migration_cause == QP_MIGRATION_WAKEUP);
}

static void notify_wake(struct qp_model *model, const struct qp_task *task)
{
	if (!model->observers.wants_wakes)
		return;
	struct qp_wait_cause cause = qp_wait_cause_judge(&task->thread, &task->wake, task->syscall,
							 task->uninterruptible);
	QP_NOTIFY(&model->observers, on_wake, &task->thread, task->since_ns, &cause);
}

/* The recorder gives the call the time of its effect, which holds also after a missing switch. */
static bool comes_from_setting_affinity(struct qp_model *model, const struct qp_record *record)
{
	return model->setting_affinity &&
	       (model->set_affinity_ns == record->time_ns ||
		qp_task_is_setting_affinity(qp_cpus_occupant(model, record->cpu)));
}

void qp_states_wake(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	enum qp_wake_stage stage = record->wake.stage;
	model->facts.has_wakeups = true;
	model->has_wakings |= stage == QP_WAKE_WAKING;
	if (!task)
		return;
	bool is_new = stage == QP_WAKE_NEW && task->thread.cpu == QP_NO_CPU;
	bool ends_wait = task->thread.state == QP_BLOCKED || is_new;

	/* A sched_waking can precede the switch-out; its sched_wakeup then ends the wait. */
	if (stage == QP_WAKE_WAKING ? !task->has_wake : ends_wait && !task->being_woken) {
		bool on_wakers_cpu = stage != QP_WAKE_WAKEUP || !model->has_wakings;
		task->wake = on_wakers_cpu ? qp_find_waker(model, record)
					   : (struct qp_wake){ record->time_ns, record->cpu,
							       .interrupt_number = -1 };
		if (task->wake.context == QP_CONTEXT_THREAD && may_be_relayed(task, record))
			task->wake.context = QP_CONTEXT_UNKNOWN;
	}
	task->being_woken = stage == QP_WAKE_WAKING;
	if (task->being_woken)
		task->woken_for_affinity = comes_from_setting_affinity(model, record);
	if (ends_wait) {
		task->has_wake = true;
		qp_task_set_state(model, task, off_cpu_state(model, QP_READY, record->time_ns),
				  record->time_ns, QP_NO_CPU);
		notify_wake(model, task);
	}
}

/* Once the stopper thread has preempted it, the balancer of its new CPU may fetch it first. */
static bool was_stopped_for_affinity(struct qp_model *model, const struct qp_task *task,
				     int32_t from_cpu)
{
	const struct qp_task *stopper = qp_cpus_occupant(model, from_cpu);
	return stopper && stopper->woken_for_affinity && task->thread.state == QP_READY &&
	       stopper->since_ns == task->since_ns;
}

static enum qp_migration_cause find_cause(struct qp_model *model, const struct qp_task *task,
					  const struct qp_record *record)
{
	const struct qp_task *mover = qp_cpus_occupant(model, record->cpu);
	if (qp_task_is_setting_affinity(task) || comes_from_setting_affinity(model, record) ||
	    was_stopped_for_affinity(model, task, record->migrate.from_cpu))
		return QP_MIGRATION_AFFINITY;
	if (task->being_woken || task->thread.state == QP_BLOCKED)
		return QP_MIGRATION_WAKEUP;
	/* The stopper thread moves running threads, for the balancer and for affinity alike. */
	if (mover && g_str_has_prefix(mover->thread.name, "migration/")) {
		if (!model->facts.has_syscalls)
			return QP_MIGRATION_UNKNOWN;
		return model->setting_affinity || mover->woken_for_affinity ? QP_MIGRATION_AFFINITY
									    : QP_MIGRATION_BALANCE;
	}
	return task->thread.state == QP_READY ? QP_MIGRATION_BALANCE : QP_MIGRATION_UNKNOWN;
}

void qp_states_migrate(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task || record->migrate.from_cpu == record->migrate.to_cpu)
		return;
	task->migration_cause = find_cause(model, task, record);
	/* A CPU that no other record names still counts among the host's. */
	qp_cpus_get(model, record->migrate.from_cpu);
	struct qp_requeue requeue = {
		.thread = &task->thread,
		.time_ns = record->time_ns,
		.from_cpu = record->migrate.from_cpu,
		.cause = task->migration_cause,
	};
	QP_NOTIFY(&model->observers, on_requeue, &requeue);
}

void qp_states_observe(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	task->thread.watched = true;
	task->thread.attached |= record->found.attached;
	if (task->thread.state != QP_UNKNOWN || record->found.state >= QP_UNKNOWN ||
	    model->facts.scheduler == QP_SCHEDULER_NONE)
		return;
	qp_task_set_state(model, task, off_cpu_state(model, record->found.state, record->time_ns),
			  record->time_ns, QP_NO_CPU);
	if (task->thread.state == QP_RUNNING && qp_cpus_get(model, record->cpu)) {
		task->on_cpu = true;
		task->thread.cpu = record->cpu;
	}
}

void qp_states_throttle(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (task && model->observers.wants_delays)
		qp_throttling_begin(model, task, record);
}

void qp_states_limit(struct qp_model *model, const struct qp_record *record)
{
	if (model->observers.wants_delays)
		qp_throttling_set_limit(model, qp_tasks_process_id(model, record), record);
}

void qp_states_gap(struct qp_model *model, const struct qp_record *record)
{
	bool everywhere = !qp_cpus_get(model, record->cpu);
	for (int32_t number = 0; number < (int32_t)model->cpus->len; number++) {
		if (!everywhere && number != record->cpu)
			continue;
		struct qp_cpu *cpu = qp_cpus_get(model, number);
		qp_cpus_vacate(model, number, record->time_ns);
		cpu->real_time_throttled_ns = 0;
		cpu->scheduler_gap_until_ns = MAX(cpu->scheduler_gap_until_ns, record->until_ns);
	}
	model->scheduler_gap_until_ns = MAX(model->scheduler_gap_until_ns, record->until_ns);

	QP_FOR_EACH(struct qp_task, task, model->tasks) {
		bool safe = task->on_cpu && !everywhere && task->thread.cpu != record->cpu;
		if (safe || task->thread.ended || !task->thread.scheduled)
			continue;
		qp_pending_steps_apply(model, task, record->time_ns);
		if (task->thread.state != QP_UNKNOWN)
			qp_task_set_state(model, task, QP_UNKNOWN, record->time_ns, QP_NO_CPU);
		task->on_cpu = task->has_wake = task->being_woken = false;
		qp_task_set_syscall(model, task, NULL);
	}
	struct qp_loss loss = { NULL, record->cpu, record->time_ns, record->until_ns };
	QP_NOTIFY(&model->observers, on_loss, &loss);
}
