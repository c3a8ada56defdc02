/* Turns the hits of the kernel's tracepoints into entries. */
#include <sched.h>
#include <sys/syscall.h>

#include "runtime/recorder/perf/syscalls.h"
#include "runtime/recorder/perf/tracepoint_source.h"

/* In a tracepoint's flags. */
#define IN_HARD_INTERRUPT 0x48 /* or in an NMI */
#define IN_SOFT_INTERRUPT 0x10

/* In sched_switch's prev_state. */
#define STATE_BITS 0xff
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_DEAD_OR_ZOMBIE 0x30

#define NET_RX_SOFTIRQ 3
/* Timers that expire closer together than this make one look at the running thread. */
#define MIN_LOOK_NS 200000
#define MAX_DEADLINES 65536 /* those of cancelled timers would add up */

/* Indexes of the fields. A tid is always followed by that thread's name. */
enum {
	TID,
	FROM_CPU = 2,
	TO_CPU,
	PREV_PRIORITY = 2,
	PREV_STATE,
	NEXT_TID,
	NEXT_PRIORITY = 6,
	OLD_TID = 1,
	NUMBER = 0,
	IRQ_NAME,
	ARGUMENTS = 1,
	TIMER = 0,
	TIMERS_TIME, /* on the timer's own clock */
};

const char *const qp_kernel_event_fields[QP_KERNEL_EVENTS][QP_TRACEPOINT_FIELDS] = {
	[QP_SCHED_SWITCH] = { "prev_pid", "prev_comm", "prev_prio", "prev_state", "next_pid",
			      "next_comm", "next_prio" },
	[QP_SCHED_WAKING] = { "pid", "comm" },
	[QP_SCHED_WAKEUP] = { "pid", "comm" },
	[QP_SCHED_WAKEUP_NEW] = { "pid", "comm" },
	[QP_SCHED_MIGRATE_TASK] = { "pid", "comm", "orig_cpu", "dest_cpu" },
	[QP_SCHED_PROCESS_EXEC] = { "pid", "old_pid" },
	[QP_IRQ_HANDLER_ENTRY] = { "irq", "name" },
	[QP_IRQ_HANDLER_EXIT] = { "irq" },
	[QP_SOFTIRQ_ENTRY] = { "vec" },
	[QP_SOFTIRQ_EXIT] = { "vec" },
	[QP_HRTIMER_START] = { "hrtimer", "softexpires" },
	[QP_HRTIMER_EXPIRE_ENTRY] = { "hrtimer", "now" },
	[QP_SYS_ENTER] = { "id", "args" },
};

/* One firing of a tracepoint. */
struct hit {
	struct qp_tracepoint_source *source;
	const struct qp_perf_record *record;
	const struct qp_tracepoint *tracepoint;
	struct qp_cpu_state *cpu;
	struct qp_tracepoint_header header;
};

#define ADD(hit, ...) QP_BATCH_ADD(&(hit)->source->common.batch, (hit)->record, __VA_ARGS__)

static int64_t field(const struct hit *hit, int index)
{
	return qp_tracepoint_integer(hit->tracepoint, index, hit->record->raw);
}

static struct qp_known_thread *thread_in(const struct hit *hit, int index)
{
	struct qp_known_thread *thread =
		qp_known_thread(&hit->source->common.threads, (pid_t)field(hit, index));
	qp_known_thread_rename(thread,
			       qp_tracepoint_string(hit->tracepoint, index + 1, hit->record->raw));
	return thread;
}

static struct qp_known_thread *mention(const struct hit *hit, struct qp_known_thread *thread)
{
	qp_known_thread_describe(thread, &hit->source->common.batch, hit->record);
	return thread;
}

/* `pid` and `tid` are in our namespace. */
static void learn_ids(struct qp_tracepoint_source *source, struct qp_known_thread *thread,
		      pid_t pid, pid_t tid)
{
	if (tid <= 0 || pid <= 0)
		return;
	if (source->common.threads.ids_are_ours) {
		if (thread->pid != pid)
			thread->described_in = 0;
		thread->pid = pid;
	} else if (thread->alias_tid != tid) {
		thread->pid = pid == tid ? thread->tid : 0;
		thread->alias_ns = source->own_pid_ns;
		thread->alias_pid = pid;
		thread->alias_tid = tid;
		thread->described_in = 0;
	}
}

static enum qp_entry_reason reason_of(int64_t state)
{
	if (!(state & STATE_BITS))
		return QP_ENTRY_RUNNABLE;
	if (state & STATE_DEAD_OR_ZOMBIE)
		return QP_ENTRY_DEAD;
	return state & STATE_UNINTERRUPTIBLE ? QP_ENTRY_UNINTERRUPTIBLE : QP_ENTRY_SLEEP;
}

/*
 * Only the entries of system calls cost the program anything: a thread is still in its last one if
 * it entered the kernel from the same address.
 */
static bool is_in_syscall(const struct hit *hit, const struct qp_known_thread *thread)
{
	const uint64_t *address = hit->record->registers;
	return address && thread->syscall_address && *address == thread->syscall_address;
}

static bool is_setting_affinity(const struct hit *hit, const struct qp_known_thread *thread)
{
	return is_in_syscall(hit, thread) && thread->syscall == SYS_sched_setaffinity;
}

static void add_syscall(const struct hit *hit, const struct qp_known_thread *thread)
{
	qp_syscall_add_entry(&hit->source->common.batch, hit->record, thread->tid, thread->syscall,
			     thread->arguments);
}

/* A system call is written only if the thread waits in it, or sets an affinity by it. */
static void add_waiting_syscall(const struct hit *hit, struct qp_known_thread *thread)
{
	thread->waits_in_syscall = is_in_syscall(hit, thread);
	if (thread->waits_in_syscall)
		add_syscall(hit, thread);
}

static void on_syscall(const struct hit *hit, enum qp_kernel_event event)
{
	struct qp_known_thread *thread =
		qp_known_thread(&hit->source->common.threads, hit->header.tid);
	if (event == QP_SYS_ENTER)
		memcpy(thread->arguments,
		       hit->record->raw + hit->tracepoint->fields[ARGUMENTS].offset,
		       sizeof(thread->arguments));
	thread->syscall = event == QP_SYS_ENTER ? field(hit, NUMBER) : SYS_sched_setaffinity;
	thread->was_seen_in_syscall = false;
	thread->syscall_address = hit->record->registers ? *hit->record->registers : 0;
}

static void resume(const struct hit *hit, struct qp_known_thread *thread)
{
	if (thread->waits_in_syscall)
		ADD(hit, QP_ENTRY_SYSCALL_EXIT, NULL, thread->tid);
	thread->waits_in_syscall = false;
	*hit->cpu =
		(struct qp_cpu_state){ .running = thread->tid, .looked_ns = hit->record->time_ns };
}

/* No tracepoint has the policy. It is asked for when a thread's priority is new to us. */
static void learn_policy(const struct hit *hit, struct qp_known_thread *thread, int priority)
{
	pid_t tid = hit->source->common.threads.ids_are_ours ? thread->tid : thread->alias_tid;
	if (!tid || thread->priority_plus_two == priority + 2)
		return;
	thread->priority_plus_two = priority + 2;
	int policy = sched_getscheduler(tid);
	thread->policy_plus_one = policy < 0 ? 0 : (policy & ~SCHED_RESET_ON_FORK) + 1;
	thread->described_in = 0;
}

static void on_switch(const struct hit *hit)
{
	struct qp_known_thread *prev = thread_in(hit, TID), *next = thread_in(hit, NEXT_TID);
	enum qp_entry_reason reason = reason_of(field(hit, PREV_STATE));
	learn_ids(hit->source, prev, hit->record->pid, hit->record->tid);
	learn_policy(hit, prev, (int)field(hit, PREV_PRIORITY));
	learn_policy(hit, next, (int)field(hit, NEXT_PRIORITY));
	mention(hit, prev);
	mention(hit, next);
	/* A thread that moves itself may be preempted by the kernel's thread that does the move. */
	if (reason == QP_ENTRY_SLEEP || reason == QP_ENTRY_UNINTERRUPTIBLE ||
	    (reason == QP_ENTRY_RUNNABLE && is_setting_affinity(hit, prev)))
		add_waiting_syscall(hit, prev);
	ADD(hit, QP_ENTRY_SWITCH, NULL, prev->tid,
	    field(hit, PREV_PRIORITY) + QP_ENTRY_PRIORITY_BIAS, reason, next->tid,
	    field(hit, NEXT_PRIORITY) + QP_ENTRY_PRIORITY_BIAS);
	resume(hit, next);
	if (reason == QP_ENTRY_DEAD)
		qp_known_thread_forget(&hit->source->common.threads, prev->tid);
}

static enum qp_entry_context context_of(const struct hit *hit)
{
	bool is_hard = hit->header.flags & IN_HARD_INTERRUPT;
	if (is_hard && hit->cpu->in_irq_handler && !hit->cpu->in_timer)
		return QP_ENTRY_IN_IRQ;
	if (!is_hard && !(hit->header.flags & IN_SOFT_INTERRUPT))
		return QP_ENTRY_IN_THREAD;
	if (hit->cpu->in_timer)
		return QP_ENTRY_IN_TIMER;
	return is_hard ? QP_ENTRY_IN_IPI : QP_ENTRY_IN_SOFTIRQ;
}

/* Brackets an entry that its thread causes by sched_setaffinity. It may never wait in the call. */
static void mark_affinity(const struct hit *hit, bool enters)
{
	if (context_of(hit) != QP_ENTRY_IN_THREAD)
		return;
	const struct qp_known_thread *thread =
		qp_known_thread(&hit->source->common.threads, hit->header.tid);
	if (!is_setting_affinity(hit, thread))
		return;
	if (enters)
		add_syscall(hit, thread);
	else
		ADD(hit, QP_ENTRY_SYSCALL_EXIT, NULL, thread->tid);
}

static void on_wake(const struct hit *hit, enum qp_entry_stage stage)
{
	struct qp_known_thread *thread = thread_in(hit, TID);
	if (stage == QP_ENTRY_WAKEUP_NEW) {
		ADD(hit, QP_ENTRY_FORK, NULL, thread->tid);
		thread->described_in = 0;
	}
	mention(hit, thread);
	/* The event names who fired it. Who seems to have the CPU is wrong after a missing switch.
	 */
	enum qp_entry_context context = context_of(hit);
	bool is_from_sender = context == QP_ENTRY_IN_SOFTIRQ && hit->cpu->sender == hit->header.tid;
	pid_t waker = context == QP_ENTRY_IN_THREAD || is_from_sender ? hit->header.tid : 0;
	if (waker && waker != hit->cpu->running)
		mention(hit, qp_known_thread(&hit->source->common.threads, waker));
	uint64_t due_ns = context == QP_ENTRY_IN_TIMER ? hit->cpu->timer_due_ns : 0;
	mark_affinity(hit, true);
	ADD(hit, QP_ENTRY_WAKE, NULL, thread->tid, stage, context, waker,
	    due_ns ? hit->record->time_ns - due_ns + 1 : 0);
	mark_affinity(hit, false);
}

static void on_migrate(const struct hit *hit)
{
	pid_t tid = mention(hit, thread_in(hit, TID))->tid;
	mark_affinity(hit, true);
	ADD(hit, QP_ENTRY_MIGRATE, NULL, tid, field(hit, FROM_CPU), field(hit, TO_CPU));
	mark_affinity(hit, false);
}

static void on_exec(const struct hit *hit)
{
	pid_t tid = (pid_t)field(hit, TID), old_tid = (pid_t)field(hit, OLD_TID);
	ADD(hit, QP_ENTRY_EXEC, NULL, tid, old_tid);
	if (old_tid != tid)
		qp_known_thread_forget(&hit->source->common.threads, old_tid);
}

static void on_timer_start(const struct hit *hit)
{
	GHashTable *deadlines = hit->source->deadlines;
	if (g_hash_table_size(deadlines) == MAX_DEADLINES)
		g_hash_table_remove_all(deadlines);
	g_hash_table_insert(deadlines, GSIZE_TO_POINTER(field(hit, TIMER)),
			    GSIZE_TO_POINTER(field(hit, TIMERS_TIME)));
}

static void find_deadline(const struct hit *hit)
{
	void *deadline = NULL;
	g_hash_table_steal_extended(hit->source->deadlines, GSIZE_TO_POINTER(field(hit, TIMER)),
				    NULL, &deadline);
	uint64_t late_ns = field(hit, TIMERS_TIME) - GPOINTER_TO_SIZE(deadline);
	hit->cpu->timer_due_ns =
		deadline && late_ns < hit->record->time_ns ? hit->record->time_ns - late_ns : 0;
}

/* The kernel's own tick finds the long system calls. */
static void look_for_call(const struct hit *hit)
{
	struct qp_cpu_state *cpu = hit->cpu;
	uint64_t since_ns = cpu->looked_ns ? hit->record->time_ns - cpu->looked_ns : 0;
	if (cpu->looked_ns && since_ns < MIN_LOOK_NS)
		return;
	struct qp_known_thread *thread =
		qp_known_thread(&hit->source->common.threads, hit->header.tid);
	bool is_in_call = is_in_syscall(hit, thread);
	if (is_in_call) {
		mention(hit, thread);
		ADD(hit, QP_ENTRY_KERNEL, qp_syscall_name(thread->syscall), thread->tid, since_ns,
		    thread->was_seen_in_syscall);
	}
	thread->was_seen_in_syscall = is_in_call;
	cpu->looked_ns = hit->record->time_ns;
}

static void on_interrupt(const struct hit *hit, enum qp_entry_context context, bool enters)
{
	const char *name = NULL;
	/* A device may bring packets of its own. */
	if (context == QP_ENTRY_IN_IRQ ||
	    (context == QP_ENTRY_IN_SOFTIRQ && !enters && field(hit, NUMBER) == NET_RX_SOFTIRQ))
		hit->cpu->sender = 0;
	if (context == QP_ENTRY_IN_TIMER && enters) {
		find_deadline(hit);
		look_for_call(hit);
	}
	if (context == QP_ENTRY_IN_TIMER)
		hit->cpu->in_timer = enters;
	if (context == QP_ENTRY_IN_IRQ)
		hit->cpu->in_irq_handler = enters;
	if (context == QP_ENTRY_IN_IRQ && enters)
		name = qp_tracepoint_string(hit->tracepoint, IRQ_NAME, hit->record->raw);
	ADD(hit, enters ? QP_ENTRY_INTERRUPT_ENTER : QP_ENTRY_INTERRUPT_EXIT, name, context,
	    context == QP_ENTRY_IN_TIMER ? 0 : field(hit, NUMBER));
}

static void on_hit(const struct hit *hit, enum qp_kernel_event event)
{
	switch (event) {
	case QP_SCHED_SWITCH:
		on_switch(hit);
		break;
	case QP_SCHED_WAKING:
	case QP_SCHED_WAKEUP:
	case QP_SCHED_WAKEUP_NEW:
		on_wake(hit, QP_ENTRY_WAKING + (event - QP_SCHED_WAKING));
		break;
	case QP_SCHED_MIGRATE_TASK:
		on_migrate(hit);
		break;
	case QP_SCHED_PROCESS_EXEC:
		on_exec(hit);
		break;
	case QP_IRQ_HANDLER_ENTRY:
	case QP_IRQ_HANDLER_EXIT:
		on_interrupt(hit, QP_ENTRY_IN_IRQ, event == QP_IRQ_HANDLER_ENTRY);
		break;
	case QP_SOFTIRQ_ENTRY:
	case QP_SOFTIRQ_EXIT:
		on_interrupt(hit, QP_ENTRY_IN_SOFTIRQ, event == QP_SOFTIRQ_ENTRY);
		break;
	case QP_HRTIMER_EXPIRE_ENTRY:
	case QP_HRTIMER_EXPIRE_EXIT:
		on_interrupt(hit, QP_ENTRY_IN_TIMER, event == QP_HRTIMER_EXPIRE_ENTRY);
		break;
	case QP_HRTIMER_START:
		on_timer_start(hit);
		break;
	case QP_LOCAL_PACKET: /* it arrives before the sender's call returns */
		if (context_of(hit) == QP_ENTRY_IN_THREAD)
			hit->cpu->sender = hit->header.tid;
		break;
	default:
		on_syscall(hit, event);
	}
}

static void on_sample(struct qp_tracepoint_source *source, const struct qp_perf_record *record)
{
	struct hit hit = { source, record, .cpu = &source->cpus[record->cpu] };
	memcpy(&hit.header, record->raw, sizeof(hit.header));
	for (int event = 0; event < QP_KERNEL_EVENTS; event++) {
		hit.tracepoint = &source->tracepoints[event];
		if (hit.tracepoint->id == hit.header.id) {
			on_hit(&hit, event);
			return;
		}
	}
}

/* It follows the sched_switch, and has the next thread's ids in our namespace. */
static void on_switch_out_record(struct qp_tracepoint_source *source,
				 const struct qp_perf_record *record)
{
	const int32_t *next_ids = record->body;
	struct qp_known_thread *next =
		qp_known_thread(&source->common.threads, source->cpus[record->cpu].running);
	learn_ids(source, next, next_ids[0], next_ids[1]);
	qp_known_thread_describe(next, &source->common.batch, record);
}

/* Some kernels leave out a sched_switch now and then. The program's own record makes up for it. */
static void on_switch_in_record(struct qp_tracepoint_source *source,
				const struct qp_perf_record *record)
{
	struct hit hit = { source, record, .cpu = &source->cpus[record->cpu] };
	if (record->tid <= 0 || record->tid == hit.cpu->running)
		return;
	struct qp_known_thread *thread =
		mention(&hit, qp_known_thread(&source->common.threads, record->tid));
	ADD(&hit, QP_ENTRY_SWITCH_IN, NULL, thread->tid);
	resume(&hit, thread);
}

void qp_kernel_event_handle(const struct qp_perf_record *record, void *data)
{
	struct qp_tracepoint_source *source = data;
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	if (record->type == PERF_RECORD_SAMPLE)
		on_sample(source, record);
	else if (record->type == PERF_RECORD_FORK)
		qp_known_thread_fork(&source->common.threads, record->body);
	else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && is_out)
		on_switch_out_record(source, record);
	else if (record->type == PERF_RECORD_SWITCH && !is_out)
		on_switch_in_record(source, record);
	else if (record->type == PERF_RECORD_LOST)
		qp_scheduler_source_add_loss(&source->common, record);
	qp_batch_emit_if_full(&source->common.batch);
}
