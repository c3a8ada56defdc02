/*
 * The kernel's side of the source `bpf`. No program runs at a system call: a thread's saved
 * registers tell which call it is in when it leaves its CPU, or when a timer interrupts it.
 *
 * Each start of a recording waits for the verifier, which takes some 5 us for an instruction and
 * sees a function again in each program that calls it. So there are few programs, and only the
 * frequent paths are inlined. A program that follows no pointer of its tracepoint is a `raw_tp`,
 * which needs no search in the kernel's types.
 */
#include "runtime/recorder/bpf/programs/stacks.h"

/* It needs the types of the others. */
#include <bpf/bpf_tracing.h>

#define MAX_CGROUP_DEPTH 16
/* Timers that expire closer together than this make one look at the running thread. */
#define MIN_LOOK_NS 200000

/* The kernel lets only programs with a GPL-compatible licence read its memory. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline enum qp_entry_context context_of(const struct qp_bpf_cpu *cpu)
{
	return cpu->interrupts & 0xf;
}

static __always_inline int present_call(struct task_struct *task)
{
	const struct pt_regs *regs = user_registers(task);
	return regs ? call_of(regs) : QP_BPF_NO_CALL;
}

/* A fault that ends in a signal has no event at its end, but the thread moves on. */
static __always_inline bool is_in_fault(const struct qp_bpf_cpu *cpu, struct task_struct *task)
{
	const struct pt_regs *regs = cpu->fault_since_ns ? user_registers(task) : NULL;
	return regs && place_of(task, regs) == cpu->fault_place;
}

static __always_inline void begin_fault(struct qp_bpf_cpu *cpu, struct task_struct *task,
					__u64 time_ns)
{
	const struct pt_regs *regs = user_registers(task);
	cpu->fault_since_ns = time_ns;
	cpu->fault_place = regs ? place_of(task, regs) : 0;
}

static __always_inline void describe_fault(struct qp_bpf_event *event, const struct qp_bpf_cpu *cpu,
					   enum qp_entry_fault outcome)
{
	event->kind = QP_BPF_FAULT;
	event->in_kernel.duration_ns = event->time_ns - cpu->fault_since_ns;
	event->in_kernel.outcome = outcome;
}

static __always_inline bool is_in_throttled_cgroup(const struct task_struct *task)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count) &&
	       task->prio >= MAX_RT_PRIO && task->se.cfs_rq->throttle_count;
}

/* Names the innermost cgroup that has used up its time, if one has. */
static __noinline void write_throttle(struct qp_bpf_cpu *cpu, const struct task_struct *task,
				      __u64 time_ns)
{
	const struct sched_entity *entity = &task->se;
	for (int depth = 0; depth < MAX_CGROUP_DEPTH && entity; depth++) {
		const struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);
		if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled)) {
			struct qp_bpf_event event = { time_ns, .kind = QP_BPF_THROTTLE,
						      .tid = task->pid };
			event.throttle.allowed_ns = BPF_CORE_READ(queue, tg, cfs_bandwidth.quota);
			event.throttle.period_ns = BPF_CORE_READ(queue, tg, cfs_bandwidth.period);
			write_rare_event(cpu, &event);
			return;
		}
		entity = BPF_CORE_READ(entity, parent);
	}
}

/* Later kernels let a thread of a throttled cgroup run until it leaves the kernel. */
static __always_inline bool throttles_each_thread(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->throttled);
}

static __always_inline enum qp_entry_reason reason_of(bool preempted, __u32 state)
{
	if (preempted || !state)
		return QP_ENTRY_RUNNABLE;
	if (state & TASK_DEAD)
		return QP_ENTRY_DEAD;
	return state & (TASK_UNINTERRUPTIBLE | TASK_RTLOCK_WAIT) && !(state & TASK_NOLOAD)
		       ? QP_ENTRY_UNINTERRUPTIBLE
		       : QP_ENTRY_SLEEP;
}

static __noinline void pause_fault(struct qp_bpf_cpu *cpu, struct task_struct *task, __u64 time_ns)
{
	struct qp_bpf_event event = { time_ns, .tid = task->pid };
	describe_fault(&event, cpu, QP_ENTRY_UNFINISHED_FAULT);
	write_with_stack(cpu, &event, task, user_registers(task), RARE);
	struct thread_slot *slot = slot_of(task->pid);
	if (slot)
		slot->asleep_in_fault = task->pid;
}

static __always_inline void begin_turn(struct qp_bpf_cpu *cpu, struct task_struct *task,
				       __u64 time_ns)
{
	cpu->interrupts = cpu->sender = 0;
	cpu->fault_since_ns = 0;
	cpu->looked_ns = time_ns;
	cpu->running = task->pid;
	struct thread_slot *slot = slot_of(task->pid);
	if (slot && task->pid && slot->asleep_in_fault == task->pid) {
		slot->asleep_in_fault = 0;
		begin_fault(cpu, task, time_ns);
	}
}

static __always_inline bool knows_arrivals(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->sched_info.last_arrival) &&
	       bpf_core_field_exists(((struct cfs_rq *)0)->rq);
}

/* Some kernels leave out a sched_switch now and then. The thread's own statistics make up for it.
 */
static __noinline void write_arrival(struct qp_bpf_cpu *cpu, const struct task_struct *task,
				     __u64 now_ns)
{
	cpu->running = task->pid;
	cpu->fault_since_ns = 0;
	cpu->looked_ns = now_ns;
	if (!knows_arrivals() || !cpu->switched_ns || !is_followed(task))
		return;
	__u64 after_ns = task->sched_info.last_arrival - cpu->switched_clock;
	if (after_ns >= now_ns - cpu->switched_ns)
		return;
	struct qp_bpf_event event = { cpu->switched_ns + after_ns + 1, .kind = QP_BPF_ARRIVAL,
				      .tid = task->pid };
	describe(cpu, task, event.time_ns);
	write_rare_event(cpu, &event);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_SWITCH, .tid = prev->pid };
	if (prev->pid != cpu->running)
		write_arrival(cpu, prev, event.time_ns);
	cpu->switched_ns = event.time_ns;
	if (knows_arrivals())
		cpu->switched_clock = prev->se.cfs_rq->rq->clock;
	event.switched.next_tid = next->pid;
	event.switched.priority = (__s16)prev->prio;
	event.switched.next_priority = (__s16)next->prio;
	event.switched.reason = reason_of(preempted, prev->__state);
	const struct pt_regs *regs = user_registers(prev);
	event.switched.call = regs ? call_of(regs) : QP_BPF_NO_CALL;
	if (regs)
		read_arguments(regs, event.switched.arguments);
	event.switched.in_fault = is_in_fault(cpu, prev);
	/* Events may go by different rings, so only their times keep them in order. */
	describe(cpu, prev, event.time_ns - event.switched.in_fault);
	if (event.switched.in_fault)
		pause_fault(cpu, prev, event.time_ns - 1);
	describe(cpu, next, event.time_ns);
	/* A waker is often preempted at once, in its call. Only samples are worth a second stack.
	 */
	bool gives_way = event.switched.reason == QP_ENTRY_RUNNABLE && event.switched.call >= 0;
	write_with_stack(cpu, &event, prev, gives_way && !settings.takes_samples ? NULL : regs,
			 FREQUENT);

	/* A loop that sleeps in each call may wake with a tick, and look the same each time. */
	struct thread_slot *slot =
		event.switched.reason == QP_ENTRY_SLEEP ? slot_of(prev->pid) : NULL;
	if (slot)
		slot->seen_call = 0;
	if (event.switched.reason == QP_ENTRY_DEAD)
		forget_description(prev->pid);
	if (event.switched.reason == QP_ENTRY_RUNNABLE &&
	    (!throttles_each_thread() || prev->throttled) && is_in_throttled_cgroup(prev))
		write_throttle(cpu, prev, event.time_ns + 1);
	begin_turn(cpu, next, event.time_ns);
	return 0;
}

static __always_inline void write_wake(struct qp_bpf_cpu *cpu, const struct task_struct *task,
				       enum qp_entry_stage stage)
{
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_WAKE };
	event.wake.tid = task->pid;
	event.wake.stage = stage;
	event.wake.context = context_of(cpu);
	if (event.wake.context == QP_ENTRY_IN_TIMER && cpu->timer_due_ns <= event.time_ns)
		event.wake.lateness = event.time_ns - cpu->timer_due_ns + 1;
	describe(cpu, task, event.time_ns);
	bool is_from_sender = cpu->sender && cpu->interrupts == QP_ENTRY_IN_SOFTIRQ;
	struct task_struct *waker = bpf_get_current_task_btf();
	const struct pt_regs *regs = NULL;
	if (!cpu->interrupts || is_from_sender) {
		event.tid = waker->pid;
		describe(cpu, waker, event.time_ns);
		regs = user_registers(waker);
	}
	event.wake.call = regs && !cpu->interrupts ? call_of(regs) : QP_BPF_NO_CALL;
	write_with_stack(cpu, &event, waker, regs, stage == QP_ENTRY_WAKING ? FREQUENT : RARE);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	struct thread_slot *slot = slot_of(task->pid);
	if (!cpu || !slot)
		return 0;
	if (task->on_cpu)
		__sync_fetch_and_add(&slot->early_wakes, 1);
	write_wake(cpu, task, QP_ENTRY_WAKING);
	return 0;
}

/* Only if sched_waking came before the switch out does this one add anything. */
SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	struct thread_slot *slot = slot_of(task->pid);
	if (!cpu || !slot)
		return 0;
	if (slot->early_wakes) {
		__sync_fetch_and_add(&slot->early_wakes, -1);
		struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_WAKE };
		event.wake.tid = task->pid;
		event.wake.stage = QP_ENTRY_WAKEUP;
		event.wake.context = context_of(cpu);
		write_event(cpu, &event);
	}
	if (!throttles_each_thread() && !task->on_cpu && is_in_throttled_cgroup(task))
		write_throttle(cpu, task, bpf_ktime_get_ns());
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_first_wakeup, struct task_struct *task)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	forget_description(task->pid);
	write_wake(cpu, task, QP_ENTRY_WAKEUP_NEW);
	return 0;
}

SEC("tp_btf/sched_migrate_task")
int BPF_PROG(on_migrate, struct task_struct *task, int to_cpu)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	struct task_struct *mover = bpf_get_current_task_btf();
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_MIGRATE,
				      .tid = mover->pid };
	event.migrate.tid = task->pid;
	event.migrate.from_cpu =
		(__s32)(bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu);
	event.migrate.to_cpu = to_cpu;
	event.migrate.call = cpu->interrupts ? QP_BPF_NO_CALL : present_call(mover);
	event.migrate.for_wakeup = (task->__state & TASK_WAKING) != 0;
	describe(cpu, task, event.time_ns);
	write_event(cpu, &event);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->pid == child->tgid)
		inherit_following(parent, child);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_EXEC, .tid = task->pid };
	event.old_tid = old_tid;
	write_event(cpu, &event);
	forget_description(old_tid);
	forget_description(task->pid);
	return 0;
}

static __always_inline void enter_context(struct qp_bpf_cpu *cpu, enum qp_entry_context context)
{
	cpu->interrupts = cpu->interrupts << 4 | context;
}

static __always_inline void leave_context(struct qp_bpf_cpu *cpu, enum qp_entry_context context)
{
	if (context_of(cpu) == context)
		cpu->interrupts >>= 4;
}

/* `name` is in the kernel's memory. */
static __always_inline __u64 enter_interrupt(struct qp_bpf_cpu *cpu, enum qp_entry_context context,
					     __u32 number, const char *name)
{
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_INTERRUPT_ENTER };
	event.interrupt.context = context;
	event.interrupt.number = number;
	if (context == QP_ENTRY_IN_IRQ)
		bpf_probe_read_kernel_str(event.interrupt.name, sizeof(event.interrupt.name), name);
	enter_context(cpu, context);
	write_event(cpu, &event);
	return event.time_ns;
}

static __always_inline int leave_interrupt(enum qp_entry_context context, __u32 number)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_INTERRUPT_EXIT };
	event.interrupt.context = context;
	event.interrupt.number = number;
	leave_context(cpu, context);
	write_event(cpu, &event);
	if (context == QP_ENTRY_IN_SOFTIRQ && number == NET_RX_SOFTIRQ)
		cpu->sender = 0;
	return 0;
}

SEC("raw_tp/irq_handler_exit")
int BPF_PROG(on_irq_exit, int number)
{
	return leave_interrupt(QP_ENTRY_IN_IRQ, number);
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(on_irq, int number, struct irqaction *action)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	/* The device may bring packets of its own. */
	cpu->sender = 0;
	enter_interrupt(cpu, QP_ENTRY_IN_IRQ, number, action->name);
	return 0;
}

SEC("raw_tp/softirq_exit")
int BPF_PROG(on_softirq_exit, __u32 vector)
{
	return leave_interrupt(QP_ENTRY_IN_SOFTIRQ, vector);
}

SEC("raw_tp/softirq_entry")
int BPF_PROG(on_softirq, __u32 vector)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (cpu)
		enter_interrupt(cpu, QP_ENTRY_IN_SOFTIRQ, vector, NULL);
	return 0;
}

/* A loop makes its calls from one place, but moves on its registers or the counts of its I/O. */
static __noinline __u64 fingerprint_call(const struct task_struct *task, const struct pt_regs *regs)
{
	__u64 hash = qp_bpf_hash(hash_kept_registers(place_of(task, regs), regs), task->pid);
	if (bpf_core_field_exists(task->ioac.syscr))
		hash = qp_bpf_hash(hash, task->ioac.syscr + task->ioac.syscw);
	return hash;
}

/* The kernel's own tick finds the long system calls, so no timer of ours disturbs the machine. */
static __always_inline void look_for_call(struct qp_bpf_cpu *cpu, __u64 time_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (task->pid != cpu->running)
		write_arrival(cpu, task, time_ns);
	struct qp_bpf_event event = { time_ns, .kind = QP_BPF_IN_CALL, .tid = task->pid };
	event.in_kernel.duration_ns = cpu->looked_ns ? time_ns - cpu->looked_ns : 0;
	if (cpu->looked_ns && event.in_kernel.duration_ns < MIN_LOOK_NS)
		return;
	cpu->looked_ns = time_ns;
	struct thread_slot *slot = slot_of(task->pid);
	if (!slot || !task->pid)
		return;
	__u64 earlier_call = slot->seen_call;
	slot->seen_call = 0;
	const struct pt_regs *regs = user_registers(task);
	if (!regs || call_of(regs) < 0 || !is_followed(task))
		return;
	slot->seen_call = fingerprint_call(task, regs);
	if (is_in_fault(cpu, task))
		return;
	event.in_kernel.call = call_of(regs);
	event.in_kernel.continued = slot->seen_call == earlier_call;
	describe(cpu, task, time_ns);
	write_with_stack(cpu, &event, task, regs, RARE);
}

SEC("raw_tp/hrtimer_expire_exit")
int BPF_PROG(on_timer_exit)
{
	return leave_interrupt(QP_ENTRY_IN_TIMER, 0);
}

SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_timer, struct hrtimer *timer)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	cpu->timer_due_ns = timer->_softexpires - timer->base->offset;
	look_for_call(cpu, enter_interrupt(cpu, QP_ENTRY_IN_TIMER, 0, NULL));
	return 0;
}

/* The recorder attaches the rest, to tracepoints that a kernel may lack and to perf's events. */

/* Loopback and veth hand a packet over here, and it arrives before the sender's call returns. */
SEC("raw_tp")
int BPF_PROG(on_local_packet)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (cpu && !cpu->interrupts)
		cpu->sender = (__s32)bpf_get_current_pid_tgid();
	return 0;
}

/* x86's vectors are no irq handlers. A wake-up in one is not the interrupted thread's doing. */
SEC("raw_tp")
int BPF_PROG(on_vector)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (cpu)
		enter_context(cpu, QP_ENTRY_IN_IPI);
	return 0;
}

SEC("raw_tp")
int BPF_PROG(on_vector_exit)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (cpu)
		leave_context(cpu, QP_ENTRY_IN_IPI);
	return 0;
}

SEC("perf_event")
int on_perf_event(void *context)
{
	struct qp_bpf_cpu *cpu = this_cpu();
	if (!cpu)
		return 0;
	enum qp_bpf_trigger trigger = bpf_get_attach_cookie(context);
	bool ends_fault = trigger == QP_BPF_MINOR_FAULT_END || trigger == QP_BPF_MAJOR_FAULT_END;
	struct task_struct *task = bpf_get_current_task_btf();
	if (ends_fault ? !cpu->fault_since_ns : !is_followed(task))
		return 0;
	struct qp_bpf_event event = { bpf_ktime_get_ns(), .kind = QP_BPF_SAMPLE, .tid = task->pid };
	if (trigger == QP_BPF_FAULT_START) {
		if (task->pid != cpu->running)
			write_arrival(cpu, task, event.time_ns);
		begin_fault(cpu, task, event.time_ns);
		return 0;
	}
	if (ends_fault)
		describe_fault(&event, cpu,
			       trigger == QP_BPF_MAJOR_FAULT_END ? QP_ENTRY_MAJOR_FAULT
								 : QP_ENTRY_MINOR_FAULT);
	describe(cpu, task, event.time_ns);
	write_with_stack(cpu, &event, task, user_registers(task), FREQUENT);
	if (event.kind == QP_BPF_FAULT)
		cpu->fault_since_ns = 0;
	return 0;
}
