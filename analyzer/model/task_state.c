/*
 * Changes one thread's state, CPU and system call, whichever source reported the change. The
 * thread's spans never overlap and leave no hole, so its four times add up to its life.
 */
#include <string.h>

#include "analyzer/model/engine.h"

const struct qp_stack *qp_thread_stack(const struct qp_thread *thread)
{
	const struct qp_task *task = (const struct qp_task *)thread;
	struct qp_callstack *callstack = task->callstack;
	if (!callstack || !callstack->depth)
		callstack = qp_estimates_callstack(task);
	return callstack ? qp_callstack_stack(callstack) : NULL;
}

bool qp_thread_stack_is_estimated(const struct qp_thread *thread)
{
	const struct qp_task *task = (const struct qp_task *)thread;
	return task->estimates && (!task->callstack || !task->callstack->depth);
}

uint64_t qp_thread_fiber(const struct qp_thread *thread)
{
	const struct qp_task *task = (const struct qp_task *)thread;
	return task->callstack ? task->callstack->fiber : 0;
}

const struct qp_stack *qp_task_exact_stack(const struct qp_task *task, uint64_t time_ns)
{
	if (task->backtrace && task->backtrace_ns == time_ns)
		return task->backtrace;
	bool is_live = task->callstack && task->callstack->phase == QP_CALLSTACK_LIVE;
	return is_live ? qp_callstack_stack(task->callstack) : NULL;
}

static void notify_span(struct qp_model *model, const struct qp_task *task, uint64_t end_ns,
			int32_t next_cpu)
{
	const struct qp_thread *thread = &task->thread;
	bool waits = thread->state == QP_READY || thread->state == QP_BLOCKED;
	struct qp_span span = {
		.thread = thread,
		.state = thread->state,
		.begin_ns = task->since_ns,
		.end_ns = end_ns,
		.cpu = thread->cpu,
		.next_cpu = next_cpu,
		.priority = thread->priority,
		.policy = thread->policy,
		.lock = task->lock,
		.stack = thread->state == QP_RUNNING ? NULL : qp_thread_stack(thread),
		.syscall = task->syscall,
		.uninterruptible = thread->state == QP_BLOCKED && task->uninterruptible,
		.wake = waits && task->has_wake ? &task->wake : NULL,
	};
	span.stack_is_estimated = span.stack && qp_thread_stack_is_estimated(thread);
	span.stack_is_backtrace = task->wait_backtrace && !span.stack_is_estimated;
	if (span.stack_is_backtrace)
		span.stack = task->wait_backtrace;
	if (span.wake || thread->state == QP_BLOCKED)
		span.cause = qp_wait_cause_judge(thread, span.wake, task->syscall,
						 task->uninterruptible);
	QP_NOTIFY(&model->observers, on_span, &span);
}

void qp_task_set_state(struct qp_model *model, struct qp_task *task, enum qp_state state,
		       uint64_t time_ns, int32_t next_cpu)
{
	qp_estimates_set_state(model, task, state, MAX(time_ns, task->since_ns));
	if (task->thread.state == QP_READY && model->observers.wants_delays)
		qp_throttling_end_ready(model, task, time_ns);
	if (time_ns > task->since_ns) {
		if (model->observers.listening) {
			task->thread.times.ns[task->thread.state] += time_ns - task->since_ns;
			if (model->observers.wants_spans)
				notify_span(model, task, time_ns, next_cpu);
		}
		task->since_ns = time_ns;
	}
	task->thread.state = state;
	if (state == QP_RUNNING || state == QP_UNKNOWN)
		task->wait_backtrace = NULL;
	if (task->callstack)
		qp_callstack_set_state(task->callstack, state, task->since_ns);
}

void qp_task_move_to(struct qp_model *model, struct qp_task *task, int32_t cpu, uint64_t time_ns,
		     uint64_t ready_ns)
{
	struct qp_migration migration = { &task->thread, time_ns,  task->thread.cpu,
					  cpu,           ready_ns, .cause = task->migration_cause };
	task->thread.cpu = cpu;
	task->migration_cause = QP_MIGRATION_UNKNOWN;
	if (migration.from_cpu == QP_NO_CPU || migration.from_cpu == cpu ||
	    !model->observers.listening)
		return;
	task->thread.migrations++;
	if (task->callstack)
		qp_callstack_count_migration(task->callstack, time_ns);
	qp_estimates_count_migration(task, time_ns);
	if (task->thread.selected && model->observers.wants_migrations) {
		migration.stack = qp_thread_stack(&task->thread);
		migration.stack_is_estimated =
			migration.stack && qp_thread_stack_is_estimated(&task->thread);
		QP_NOTIFY(&model->observers, on_migration, &migration);
	}
}

bool qp_task_is_setting_affinity(const struct qp_task *task)
{
	return task && task->syscall && strcmp(task->syscall, "sched_setaffinity") == 0;
}

void qp_task_set_syscall(struct qp_model *model, struct qp_task *task, const char *syscall)
{
	model->setting_affinity -= qp_task_is_setting_affinity(task);
	qp_futex_exit(model, task);
	task->syscall = syscall;
	model->setting_affinity += qp_task_is_setting_affinity(task);
}
