/*
 * What the kernel does on a running thread's time: page faults and system calls. Each is told at
 * its end, when the thread's stack is still the one that began it.
 */
#include "analyzer/model/engine.h"
#include "common/duration.h"

/* A shorter system call is part of the work of the code that makes it. */
#define LONG_SYSCALL_NS (100 * QP_US)
/* The way out of one fault's handler and into the next takes up to this long. */
#define TRAP_NS (2 * QP_US)

static void notify(struct qp_model *model, struct qp_delay delay)
{
	delay.begin_ns = MAX(delay.begin_ns, model->facts.begin_ns);
	if (delay.begin_ns < delay.end_ns)
		QP_NOTIFY(&model->observers, on_delay, &delay);
}

static void count_fault(struct qp_task *task, const struct qp_delay *fault)
{
	/* A dropped function's time is its caller's in every figure. */
	const struct qp_stack *stack = fault->stack;
	while (stack && stack->function->is_dropped)
		stack = stack->caller;
	struct qp_function *function = stack && task->thread.selected ? stack->function : NULL;
	struct qp_recent_faults *recent = &task->recent_faults;
	if (recent->function != function || recent->end_ns <= task->last_step_ns)
		*recent = (struct qp_recent_faults){ function, .begin_ns = fault->begin_ns };
	recent->end_ns = fault->end_ns;
	recent->ns += fault->end_ns - fault->begin_ns;
	qp_faults_add(&recent->counted, fault->faults);
	qp_faults_add(&task->thread.faults, fault->faults);
	if (function) {
		qp_faults_add(&function->figures.faults, fault->faults);
		function->figures.fault_ns += fault->end_ns - fault->begin_ns;
	}
}

void qp_kernel_time_fault(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	model->facts.has_faults = true;
	if (!task || !model->observers.listening)
		return;
	uint64_t begin_ns = record->time_ns - MIN(MAX(record->fault.ns, 1), record->time_ns);
	uint64_t previous_ns = task->recent_faults.end_ns;
	if (previous_ns > task->last_step_ns && previous_ns + TRAP_NS >= begin_ns)
		begin_ns = MIN(previous_ns, record->time_ns);
	struct qp_delay fault = { QP_DELAY_FAULT,
				  &task->thread,
				  begin_ns,
				  record->time_ns,
				  qp_task_exact_stack(task, record->time_ns),
				  .faults = record->fault.counted };
	count_fault(task, &fault);
	notify(model, fault);
}

/* These take time in proportion to the memory or the file that they act on. */
static bool is_seldom_short(const char *syscall)
{
	static const char *const names[] = { "fork",     "clone",     "clone3",    "execve",
					     "munmap",   "mremap",    "madvise",   "exit_group",
					     "mlockall", "fallocate", "ftruncate", NULL };
	return g_strv_contains(names, syscall);
}

/* Ticks in a row in one of these show a loop that makes the call often, and no long call. */
static bool is_always_short(const char *syscall)
{
	static const char *const names[] = { "clock_gettime", "gettimeofday",   "time",
					     "times",         "getrusage",      "getpid",
					     "getppid",       "gettid",         "getuid",
					     "geteuid",       "getcpu",         "sched_yield",
					     "futex",         "rt_sigprocmask", NULL };
	return g_strv_contains(names, syscall);
}

static uint64_t running_ns(const struct qp_task *task, uint64_t time_ns)
{
	bool runs = task->thread.state == QP_RUNNING && time_ns > task->since_ns;
	return task->thread.times.ns[QP_RUNNING] + (runs ? time_ns - task->since_ns : 0);
}

static bool follows_last_tick(const struct qp_task *task, const struct qp_record *record)
{
	return record->tick.continues && task->tick.syscall == record->tick.syscall &&
	       task->tick.end_ns > task->last_step_ns;
}

/*
 * One tick may have hit a call of a microsecond, so it is believed only once the next has found the
 * thread there too. No tick stands for time before the thread's last entry or exit.
 */
void qp_kernel_time_tick(struct qp_model *model, const struct qp_record *record)
{
	struct qp_task *task = qp_tasks_resolve(model, record);
	model->facts.has_kernel_time = true;
	if (!task || !model->observers.wants_delays || is_always_short(record->tick.syscall))
		return;
	bool follows = follows_last_tick(task, record);
	uint64_t begin_ns = follows ? task->tick.end_ns
				    : record->time_ns - MIN(record->tick.ns, record->time_ns);
	if (follows && task->tick_is_lone)
		notify(model, task->tick);
	task->tick = (struct qp_delay){ QP_DELAY_KERNEL,
					&task->thread,
					MAX(begin_ns, task->last_step_ns),
					record->time_ns,
					qp_task_exact_stack(task, record->time_ns),
					.syscall = record->tick.syscall,
					.is_sampled = true };
	task->tick_is_lone =
		!follows && !record->tick.continues && !is_seldom_short(task->tick.syscall);
	if (!task->tick_is_lone)
		notify(model, task->tick);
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
	if (qp_task_is_setting_affinity(task))
		model->set_affinity_ns = record->time_ns;
	task->ran_before_syscall_ns = ran_ns;
}
