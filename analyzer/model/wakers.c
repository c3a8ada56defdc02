/*
 * Collects the evidence of who caused a wake-up: an interrupt, or the thread that the event names.
 * wait_cause.c draws the conclusion from it.
 */
#include "analyzer/model/engine.h"

/* The kernel's softirq vectors that run timers. */
enum {
	TIMER_SOFTIRQ = 1,
	HRTIMER_SOFTIRQ = 8
};

static void blame_interrupt(struct qp_wake *wake, const struct qp_interrupt *interrupt)
{
	bool runs_timers =
		interrupt->context == QP_CONTEXT_SOFTIRQ &&
		(interrupt->number == TIMER_SOFTIRQ || interrupt->number == HRTIMER_SOFTIRQ);
	wake->context = runs_timers ? QP_CONTEXT_TIMER : interrupt->context;
	wake->interrupt_number = interrupt->number;
	wake->interrupt_name = interrupt->name;
}

static void blame_task(struct qp_model *model, struct qp_wake *wake, struct qp_task *waker,
		       bool is_idle)
{
	/* The idle task wakes nobody: an interrupt that was not recorded did. */
	if (is_idle)
		wake->context = QP_CONTEXT_IRQ;
	if (!waker)
		return;
	/* With one kind of interrupt left out of the trace, it could still be that kind. */
	if (model->has_timer_interrupts && model->has_other_interrupts)
		wake->context = QP_CONTEXT_THREAD;
	wake->waker = &waker->thread;
	if (!model->observers.wants_spans)
		return;
	qp_pending_steps_apply(model, waker, wake->time_ns);
	/* A sample shows where the waker was earlier, which says nothing of this moment. */
	wake->waker_stack = qp_task_exact_stack(waker, wake->time_ns);
}

struct qp_wake qp_find_waker(struct qp_model *model, const struct qp_record *record)
{
	struct qp_wake wake = { record->time_ns, record->cpu, record->wake.context,
				.interrupt_number = -1 };
	const struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	if (record->wake.late_ns)
		wake.deadline_ns = record->time_ns - MIN(record->wake.late_ns, record->time_ns);
	if (!cpu)
		return wake;
	if (cpu->interrupt_depth && wake.context != QP_CONTEXT_THREAD &&
	    !qp_cpu_delivers_own_packet(cpu)) {
		blame_interrupt(&wake, &cpu->interrupts[cpu->interrupt_depth - 1]);
	} else if (wake.context <= QP_CONTEXT_THREAD && record->wake.names_waker) {
		/* A kernel may leave out a switch, so the event is trusted before the occupant. */
		struct qp_record of_waker = { record->time_ns, QP_RECORD_WAKE, record->cpu,
					      .thread.tid = record->wake.waker_tid };
		blame_task(model, &wake, qp_tasks_resolve(model, &of_waker),
			   !record->wake.waker_tid);
	} else if (wake.context <= QP_CONTEXT_THREAD && cpu->occupant_known) {
		blame_task(model, &wake, cpu->occupant, !cpu->occupant);
	}
	return wake;
}
