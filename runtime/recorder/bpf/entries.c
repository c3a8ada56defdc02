/* Turns the events of the BPF programs into the same entries as those of the source `perf`. */
#include <sys/syscall.h>

#include "runtime/recorder/bpf/state.h"
#include "runtime/recorder/perf/syscalls.h"

#define ADD(source, item, ...) QP_BATCH_ADD(&(source)->writer.batch, &(item)->record, __VA_ARGS__)
#define ADD_SAMPLE(source, item, ...)                                                              \
	QP_BATCH_ADD(&(source)->samples.batch, &(item)->record, __VA_ARGS__)

static struct qp_known_thread *mention(struct qp_bpf_source *source, const struct qp_bpf_item *item,
				       pid_t tid)
{
	struct qp_known_thread *thread = qp_known_thread(&source->threads, tid);
	qp_known_thread_describe(thread, &source->writer.batch, &item->record);
	return thread;
}

static void on_thread(struct qp_bpf_source *source, const struct qp_bpf_event *event)
{
	struct qp_known_thread *thread = qp_known_thread(&source->threads, event->tid);
	memcpy(thread->name, event->thread.name, sizeof(thread->name) - 1);
	thread->pid = (pid_t)event->thread.pid;
	thread->policy_plus_one = (int)event->thread.policy + 1;
	thread->described_in = 0;
	/* A thread gives its ids up before its last switch. */
	if (event->thread.inner_ns) {
		thread->alias_ns = event->thread.inner_ns;
		thread->alias_pid = event->thread.inner_pid;
		thread->alias_tid = event->thread.inner_tid;
	}
	if (event->thread.own_tid) {
		thread->own_ns = source->programs->settings->own_pid_ns;
		thread->own_pid = event->thread.own_pid;
		thread->own_tid = event->thread.own_tid;
	}
}

/* Of the running thread. NULL if it has none. */
static struct qp_bpf_stack *find_stack(struct qp_bpf_source *source, struct qp_bpf_item *item,
				       const struct qp_known_thread *thread)
{
	item->record.pid = thread->own_pid;
	item->record.tid = thread->own_tid;
	return source->paused ? NULL : qp_bpf_stacks_find(&source->stacks, item);
}

static struct qp_bpf_stack *add_stack(struct qp_bpf_source *source, struct qp_bpf_item *item,
				      const struct qp_known_thread *thread)
{
	struct qp_bpf_stack *stack = find_stack(source, item, thread);
	uint64_t flags = 0;
	uint64_t frame = stack ? qp_bpf_stacks_write(&source->stacks, stack, QP_BPF_FOR_SCHEDULER,
						     &source->writer, &item->record, &flags)
			       : 0;
	if (frame)
		ADD(source, item, QP_ENTRY_STACK, NULL, thread->tid, frame, flags);
	return stack;
}

static void add_sample(struct qp_bpf_source *source, const struct qp_bpf_item *item,
		       struct qp_bpf_stack *stack, uint64_t flags)
{
	const struct qp_perf_record *record = &item->record;
	uint64_t frame = stack ? qp_bpf_stacks_write(&source->stacks, stack, QP_BPF_FOR_SAMPLES,
						     &source->samples, record, &flags)
			       : 0;
	if (frame) {
		ADD_SAMPLE(source, item, QP_ENTRY_SAMPLE, NULL, record->pid, record->tid, frame,
			   flags);
	} else if (item->event->stack == QP_BPF_STACK_DROPPED && record->tid) {
		/* Without a stop, the thread's last sample would stand for this one. */
		ADD_SAMPLE(source, item, QP_ENTRY_STOP, NULL, record->pid, record->tid);
		source->dropped_stacks++;
		source->sleepers_are_unseen = true;
	}
	qp_batch_emit_if_full(&source->samples.batch);
}

/* A system call is written only if the thread waits in it, or sets an affinity by it. */
static void add_waiting_call(struct qp_bpf_source *source, const struct qp_bpf_item *item,
			     struct qp_known_thread *thread)
{
	const __typeof__(item->event->switched) *switched = &item->event->switched;
	bool waits =
		switched->reason == QP_ENTRY_SLEEP || switched->reason == QP_ENTRY_UNINTERRUPTIBLE;
	if (waits && switched->in_fault) {
		ADD(source, item, QP_ENTRY_SYSCALL_ENTER, QP_ENTRY_IN_PAGE_FAULT, thread->tid);
		thread->waits_in_syscall = true;
	} else if (waits ? switched->call >= 0
			 : switched->reason == QP_ENTRY_RUNNABLE &&
				   switched->call == SYS_sched_setaffinity) {
		const uint64_t arguments[] = { switched->arguments[0], switched->arguments[1],
					       switched->arguments[2] };
		qp_syscall_add_entry(&source->writer.batch, &item->record, thread->tid,
				     switched->call, arguments);
		thread->waits_in_syscall = true;
	}
}

static void resume(struct qp_bpf_source *source, const struct qp_bpf_item *item,
		   struct qp_known_thread *thread)
{
	if (thread->waits_in_syscall)
		ADD(source, item, QP_ENTRY_SYSCALL_EXIT, NULL, thread->tid);
	thread->waits_in_syscall = thread->is_being_woken = false;
}

static void on_arrival(struct qp_bpf_source *source, const struct qp_bpf_item *item)
{
	struct qp_known_thread *thread = mention(source, item, item->event->tid);
	ADD(source, item, QP_ENTRY_SWITCH_IN, NULL, thread->tid);
	resume(source, item, thread);
}

static void on_switch(struct qp_bpf_source *source, struct qp_bpf_item *item)
{
	const struct qp_bpf_event *event = item->event;
	struct qp_known_thread *prev = mention(source, item, event->tid);
	struct qp_known_thread *next = mention(source, item, event->switched.next_tid);
	add_waiting_call(source, item, prev);
	struct qp_bpf_stack *stack = add_stack(source, item, prev);
	ADD(source, item, QP_ENTRY_SWITCH, NULL, prev->tid,
	    event->switched.priority + QP_ENTRY_PRIORITY_BIAS, event->switched.reason, next->tid,
	    event->switched.next_priority + QP_ENTRY_PRIORITY_BIAS);
	resume(source, item, next);
	if (event->switched.reason == QP_ENTRY_DEAD)
		qp_known_thread_forget(&source->threads, prev->tid);
	item->record.time_ns++; /* a wait's sample follows its switch */
	if (source->takes_samples)
		add_sample(source, item, stack, QP_ENTRY_WAITING);
}

/* Brackets an entry that its thread causes by sched_setaffinity. It may never wait in the call. */
static void mark_affinity(struct qp_bpf_source *source, const struct qp_bpf_item *item, int call,
			  bool enters)
{
	pid_t tid = item->event->tid;
	if (!tid || call != SYS_sched_setaffinity)
		return;
	if (enters)
		qp_syscall_add_entry(&source->writer.batch, &item->record, tid, call,
				     (uint64_t[3]){ 0 });
	else
		ADD(source, item, QP_ENTRY_SYSCALL_EXIT, NULL, tid);
}

static void on_wake(struct qp_bpf_source *source, struct qp_bpf_item *item)
{
	const struct qp_bpf_event *event = item->event;
	if (event->wake.stage == QP_ENTRY_WAKEUP_NEW) {
		ADD(source, item, QP_ENTRY_FORK, NULL, event->wake.tid);
		qp_known_thread(&source->threads, event->wake.tid)->described_in = 0;
	}
	mention(source, item, event->wake.tid)->is_being_woken =
		event->wake.stage == QP_ENTRY_WAKING;
	if (event->tid)
		add_stack(source, item, mention(source, item, event->tid));
	mark_affinity(source, item, event->wake.call, true);
	ADD(source, item, QP_ENTRY_WAKE, NULL, event->wake.tid, event->wake.stage,
	    event->wake.context, event->tid, event->wake.lateness);
	mark_affinity(source, item, event->wake.call, false);
}

static void on_migrate(struct qp_bpf_source *source, const struct qp_bpf_item *item)
{
	const struct qp_bpf_event *event = item->event;
	struct qp_known_thread *thread = mention(source, item, event->migrate.tid);
	/* Most ends of wake-ups are left out. This one shows that the move is no part of it. */
	if (thread->is_being_woken && !event->migrate.for_wakeup) {
		ADD(source, item, QP_ENTRY_WAKE, NULL, thread->tid, QP_ENTRY_WAKEUP);
		thread->is_being_woken = false;
	}
	mark_affinity(source, item, event->migrate.call, true);
	ADD(source, item, QP_ENTRY_MIGRATE, NULL, thread->tid, event->migrate.from_cpu,
	    event->migrate.to_cpu);
	mark_affinity(source, item, event->migrate.call, false);
}

static void on_exec(struct qp_bpf_source *source, const struct qp_bpf_item *item)
{
	ADD(source, item, QP_ENTRY_EXEC, NULL, item->event->tid, item->event->old_tid);
	if (item->event->old_tid != item->event->tid)
		qp_known_thread_forget(&source->threads, item->event->old_tid);
}

static void on_kernel_time(struct qp_bpf_source *source, struct qp_bpf_item *item)
{
	const struct qp_bpf_event *event = item->event;
	if (source->paused)
		return;
	add_stack(source, item, mention(source, item, event->tid));
	if (event->kind == QP_BPF_FAULT)
		ADD(source, item, QP_ENTRY_FAULT, NULL, event->tid, event->in_kernel.duration_ns,
		    event->in_kernel.outcome);
	else
		ADD(source, item, QP_ENTRY_KERNEL, qp_syscall_name(event->in_kernel.call),
		    event->tid, event->in_kernel.duration_ns, event->in_kernel.continued);
}

static void on_loss(struct qp_bpf_source *source, const struct qp_bpf_item *item)
{
	const struct qp_bpf_event *event = item->event;
	ADD(source, item, QP_ENTRY_LOSS, NULL,
	    MAX(event->loss.until_ns, event->time_ns) - event->time_ns, event->loss.count);
	if (source->takes_samples)
		ADD_SAMPLE(source, item, QP_ENTRY_STOP, NULL, 0, 0);
	source->sleepers_are_unseen = true;
}

static void on_mapping(struct qp_bpf_source *source, const struct qp_bpf_item *item)
{
	const struct qp_perf_record *record = &item->record;
	if (qp_bpf_stacks_update(&source->stacks, record) && source->takes_samples &&
	    record->tid > 0 && qp_perf_record_ends_code(record))
		ADD_SAMPLE(source, item, QP_ENTRY_STOP, NULL, record->pid, record->tid);
}

void qp_bpf_handle(struct qp_bpf_item *item, void *data)
{
	struct qp_bpf_source *source = data;
	const struct qp_bpf_event *event = item->event;
	switch ((enum qp_bpf_kind)event->kind) {
	case QP_BPF_THREAD:
		on_thread(source, event);
		break;
	case QP_BPF_SWITCH:
		on_switch(source, item);
		break;
	case QP_BPF_ARRIVAL:
		on_arrival(source, item);
		break;
	case QP_BPF_WAKE:
		on_wake(source, item);
		break;
	case QP_BPF_MIGRATE:
		on_migrate(source, item);
		break;
	case QP_BPF_EXEC:
		on_exec(source, item);
		break;
	case QP_BPF_INTERRUPT_ENTER:
		ADD(source, item, QP_ENTRY_INTERRUPT_ENTER,
		    *event->interrupt.name ? event->interrupt.name : NULL, event->interrupt.context,
		    event->interrupt.number);
		break;
	case QP_BPF_INTERRUPT_EXIT:
		ADD(source, item, QP_ENTRY_INTERRUPT_EXIT, NULL, event->interrupt.context,
		    event->interrupt.number);
		break;
	case QP_BPF_FAULT:
	case QP_BPF_IN_CALL:
		on_kernel_time(source, item);
		break;
	case QP_BPF_THROTTLE:
		ADD(source, item, QP_ENTRY_THROTTLE, NULL, event->tid, QP_ENTRY_CGROUP_LIMIT,
		    event->throttle.allowed_ns, event->throttle.period_ns);
		break;
	case QP_BPF_SAMPLE:
		add_sample(source, item,
			   find_stack(source, item, qp_known_thread(&source->threads, event->tid)),
			   0);
		break;
	case QP_BPF_LOSS:
		on_loss(source, item);
		break;
	case QP_BPF_MAPPING:
		on_mapping(source, item);
		break;
	}
	qp_batch_emit_if_full(&source->writer.batch);
}
