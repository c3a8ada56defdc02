#include "analyzer/model/engine.h"

/* The kernel's softirq vectors that run timers. */
enum {
	TIMER_SOFTIRQ = 1,
	HRTIMER_SOFTIRQ = 8
};

struct qp_cpu *qp_cpus_get(struct qp_model *model, int32_t number)
{
	if (number < 0 || number >= QP_MAX_CPUS)
		return NULL;
	if ((guint)number >= model->cpus->len) {
		model->facts.cpu_count = (uint32_t)number + 1;
		g_array_set_size(model->cpus, model->facts.cpu_count);
	}
	return &g_array_index(model->cpus, struct qp_cpu, number);
}

struct qp_task *qp_cpus_occupant(struct qp_model *model, int32_t number)
{
	const struct qp_cpu *cpu = qp_cpus_get(model, number);
	return cpu && cpu->occupant_known ? cpu->occupant : NULL;
}

void qp_cpus_vacate(struct qp_model *model, int32_t number, uint64_t time_ns)
{
	struct qp_cpu *cpu = qp_cpus_get(model, number);
	struct qp_cpu_span span = {
		.cpu = number,
		.thread = (struct qp_thread *)cpu->occupant,
		.priority = cpu->priority,
		.begin_ns = MAX(cpu->since_ns, model->facts.begin_ns),
		.end_ns = time_ns,
	};
	if (cpu->occupant_known && span.end_ns > span.begin_ns)
		QP_NOTIFY(&model->observers, on_cpu_span, &span);
	cpu->occupant_known = false;
	cpu->occupant = NULL;
	cpu->interrupt_depth = 0;
}

void qp_cpus_enter_interrupt(struct qp_model *model, const struct qp_record *record)
{
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	model->facts.has_interrupts = true;
	model->has_timer_interrupts |= record->interrupt.context == QP_CONTEXT_TIMER;
	model->has_other_interrupts |= record->interrupt.context == QP_CONTEXT_IRQ ||
				       record->interrupt.context == QP_CONTEXT_SOFTIRQ;
	if (!cpu || cpu->interrupt_depth == QP_MAX_NESTED_INTERRUPTS ||
	    record->time_ns < cpu->scheduler_gap_until_ns)
		return;
	cpu->interrupts[cpu->interrupt_depth] = (struct qp_interrupt){
		.cpu = record->cpu,
		.interrupted = (struct qp_thread *)cpu->occupant,
		.context = record->interrupt.context,
		.number = record->interrupt.number,
		.name = record->interrupt.name,
		.while_idle = cpu->occupant_known && !cpu->occupant,
		.nested = cpu->interrupt_depth > 0,
		.begin_ns = record->time_ns,
	};
	cpu->interrupt_depth++;
}

void qp_cpus_exit_interrupt(struct qp_model *model, const struct qp_record *record)
{
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	unsigned depth = cpu ? cpu->interrupt_depth : 0;
	while (depth && cpu->interrupts[depth - 1].context != record->interrupt.context)
		depth--;
	if (!depth)
		return;
	cpu->interrupt_depth = depth - 1;
	struct qp_interrupt *interrupt = &cpu->interrupts[depth - 1];
	interrupt->begin_ns = MAX(interrupt->begin_ns, model->facts.begin_ns);
	interrupt->end_ns = MAX(record->time_ns, interrupt->begin_ns);
	QP_NOTIFY(&model->observers, on_interrupt, interrupt);
}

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
	qp_backlog_apply(model, waker, wake->time_ns);
	/* A sample shows where the waker was earlier, which says nothing of this moment. */
	if (waker->callstack && waker->callstack->phase == QP_CALLSTACK_LIVE)
		wake->waker_stack = qp_callstack_stack(waker->callstack);
}

struct qp_wake qp_cpus_find_waker(struct qp_model *model, const struct qp_record *record)
{
	struct qp_wake wake = { record->time_ns, record->cpu, record->wake.context,
				.interrupt_number = -1 };
	const struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	if (!cpu)
		return wake;
	if (cpu->interrupt_depth && wake.context != QP_CONTEXT_THREAD) {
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
