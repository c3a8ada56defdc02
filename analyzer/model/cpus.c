/* Tracks each CPU's occupant and open interrupts. After lost events the occupant is not known. */
#include "analyzer/model/engine.h"

#define NET_RX_SOFTIRQ 3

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
		.policy = cpu->occupant ? cpu->occupant->thread.policy : QP_POLICY_UNKNOWN,
		.begin_ns = MAX(cpu->since_ns, model->facts.begin_ns),
		.end_ns = time_ns,
	};
	if (cpu->occupant_known && span.end_ns > span.begin_ns)
		QP_NOTIFY(&model->observers, on_cpu_span, &span);
	cpu->occupant_known = false;
	cpu->occupant = NULL;
	cpu->interrupt_depth = 0;
	if (cpu->next_net_rx == QP_RAISED_BY_OCCUPANT)
		cpu->next_net_rx = QP_RAISED_BY_OTHERS;
}

static bool is_net_rx(const struct qp_interrupt *interrupt)
{
	return interrupt->context == QP_CONTEXT_SOFTIRQ && interrupt->number == NET_RX_SOFTIRQ;
}

bool qp_cpu_delivers_own_packet(const struct qp_cpu *cpu)
{
	return cpu->interrupt_depth == 1 && is_net_rx(&cpu->interrupts[0]) &&
	       cpu->net_rx == QP_RAISED_BY_OCCUPANT;
}

void qp_cpus_raise_softirq(struct qp_model *model, const struct qp_record *record)
{
	struct qp_cpu *cpu = qp_cpus_get(model, record->cpu);
	model->facts.has_senders = true;
	if (!cpu || record->interrupt.number != NET_RX_SOFTIRQ)
		return;
	if (!cpu->occupant || (cpu->interrupt_depth && !qp_cpu_delivers_own_packet(cpu)))
		cpu->next_net_rx = cpu->net_rx = QP_RAISED_BY_OTHERS;
	else if (cpu->next_net_rx == QP_RAISED_BY_NOBODY)
		cpu->next_net_rx = QP_RAISED_BY_OCCUPANT;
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
	if (is_net_rx(&cpu->interrupts[cpu->interrupt_depth++])) {
		cpu->net_rx = cpu->next_net_rx;
		cpu->next_net_rx = QP_RAISED_BY_NOBODY;
	}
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
