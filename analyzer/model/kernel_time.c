/*
 * What the kernel does on a running thread's time: page faults and system calls. Each is told at
 * its end, when the thread's stack is still the one that began it.
 */
#include "analyzer/model/engine.h"
#include "common/duration.h"

/* A shorter system call is part of the work of the code that makes it. */
#define LONG_SYSCALL_NS (100 * QP_US)

static void notify(struct qp_model *model, struct qp_delay delay)
{
	delay.begin_ns = MAX(delay.begin_ns, model->facts.begin_ns);
	if (delay.begin_ns < delay.end_ns)
		QP_NOTIFY(&model->observers, on_delay, &delay);
}

void qp_kernel_time_fault(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	model->facts.has_faults = true;
	if (!task || !model->observers.listening)
		return;
	const struct qp_stack *stack = qp_task_exact_stack(task, record->time_ns);
	uint64_t ns = MIN(MAX(record->fault.ns, 1), record->time_ns);
	qp_faults_add(&task->thread.faults, record->fault.counted);
	/* A dropped function's time is its caller's in every figure. */
	const struct qp_stack *counted = stack;
	while (counted && counted->function->is_dropped)
		counted = counted->caller;
	if (counted && task->thread.selected) {
		qp_faults_add(&counted->function->figures.faults, record->fault.counted);
		counted->function->figures.fault_ns += ns;
	}
	notify(model, (struct qp_delay){ QP_DELAY_FAULT, &task->thread, record->time_ns - ns,
					 record->time_ns, stack, .faults = record->fault.counted });
}

/* These take time in proportion to the memory or the file that they act on. */
static bool is_seldom_short(const char *syscall)
{
	static const char *const names[] = { "fork",     "clone",     "clone3",    "execve",
					     "munmap",   "mremap",    "madvise",   "exit_group",
					     "mlockall", "fallocate", "ftruncate", NULL };
	return g_strv_contains(names, syscall);
}

/*
 * One tick may have hit a call of a microsecond, so it is believed only once the next has found the
 * thread there too. No tick stands for time before the thread's last entry or exit.
 */
void qp_kernel_time_tick(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	model->facts.has_kernel_time = true;
	if (!task || !model->observers.wants_delays)
		return;
	uint64_t begin_ns = record->time_ns - MIN(record->tick.ns, record->time_ns);
	struct qp_delay tick = { QP_DELAY_KERNEL,
				 &task->thread,
				 MAX(begin_ns, task->last_step_ns),
				 record->time_ns,
				 qp_task_exact_stack(task, record->time_ns),
				 .syscall = record->tick.syscall,
				 .is_sampled = true };
	if (record->tick.continues && task->lone_tick.syscall == tick.syscall)
		notify(model, task->lone_tick);
	bool is_believed = record->tick.continues || is_seldom_short(tick.syscall);
	if (is_believed)
		notify(model, tick);
	task->lone_tick = is_believed ? (struct qp_delay){ 0 } : tick;
}

static uint64_t running_ns(const struct qp_task *task, uint64_t time_ns)
{
	bool runs = task->thread.state == QP_RUNNING && time_ns > task->since_ns;
	return task->thread.times.ns[QP_RUNNING] + (runs ? time_ns - task->since_ns : 0);
}

void qp_kernel_time_syscall(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	model->facts.has_syscalls = true;
	if (!task)
		return;
	bool enters = record->kind == QP_RECORD_SYSCALL_ENTER;
	uint64_t ran_ns = model->observers.listening ? running_ns(task, record->time_ns) : 0;
	if (!enters && task->syscall && record->is_timed &&
	    ran_ns >= task->ran_before_syscall_ns + LONG_SYSCALL_NS)
		notify(model, (struct qp_delay){ QP_DELAY_KERNEL, &task->thread,
						 MAX(task->syscall_since_ns, task->last_step_ns),
						 record->time_ns,
						 qp_task_exact_stack(task, record->time_ns),
						 .syscall = task->syscall });
	model->facts.has_kernel_time |= !enters && record->is_timed;
	qp_task_set_syscall(model, task, enters ? record->syscall : NULL);
	if (enters && record->futex.address)
		task->syscall = qp_futex_enter(model, task, record);
	task->syscall_since_ns = record->time_ns;
	task->ran_before_syscall_ns = ran_ns;
}
