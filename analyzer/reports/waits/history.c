#include "analyzer/reports/waits/history.h"

#include "analyzer/reports/containers.h"

/* A thread's first changes of stack are all kept. After them it is sampled this many times. */
#define EXACT_GLIMPSES 20000
#define SAMPLED_GLIMPSES 20000

static const struct qp_interval *entry_at(const GArray *list, guint index)
{
	return (const void *)(list->data + (gsize)index * g_array_get_element_size((GArray *)list));
}

static uint64_t end_of(const GArray *list)
{
	return list && list->len ? entry_at(list, list->len - 1)->end_ns : 0;
}

static bool is_wanted(const struct qp_history *history, uint64_t begin_ns, uint64_t end_ns)
{
	return end_ns > history->range.begin_ns && begin_ns < history->range.end_ns;
}

static void keep(struct qp_history *history, GArray **list, struct qp_interval *entry, guint size)
{
	entry->begin_ns = MAX(entry->begin_ns, end_of(*list));
	if (entry->begin_ns >= entry->end_ns || !is_wanted(history, entry->begin_ns, entry->end_ns))
		return;
	if (!*list)
		*list = g_array_new(FALSE, FALSE, size);
	g_array_append_vals(*list, entry, 1);
	if (++history->entries >= QP_MAX_HISTORY && entry->end_ns < history->range.end_ns) {
		history->range.end_ns = entry->end_ns;
		history->is_full = true;
	}
}

#define KEEP(history, list, entry) keep(history, &(list), &(entry).during, sizeof(entry))

static struct qp_thread_past *past_of(struct qp_history *history, const struct qp_thread *thread)
{
	return qp_sparse_at(history->threads, thread->index);
}

static void keep_stack(struct qp_history *history, const struct qp_glimpse *glimpse)
{
	struct qp_thread_past *past = past_of(history, glimpse->thread);
	struct qp_past_stack entry = { { 0, glimpse->until_ns }, glimpse->stack, glimpse->fiber };
	struct qp_past_stack *last =
		past->stacks
			? &g_array_index(past->stacks, struct qp_past_stack, past->stacks->len - 1)
			: NULL;
	if (last && last->stack == entry.stack && last->fiber == entry.fiber)
		last->during.end_ns = MAX(last->during.end_ns, entry.during.end_ns);
	else
		KEEP(history, past->stacks, entry);
}

static uint64_t on_glimpse(void *data, const struct qp_glimpse *glimpse)
{
	struct qp_history *history = data;
	struct qp_interval range = history->range;
	if (glimpse->until_ns <= range.begin_ns)
		return range.begin_ns;
	keep_stack(history, glimpse);
	if (glimpse->until_ns >= range.end_ns)
		return UINT64_MAX;
	if (++past_of(history, glimpse->thread)->glimpses < EXACT_GLIMPSES)
		return glimpse->until_ns;
	history->sampled_every_ns = (range.end_ns - range.begin_ns) / SAMPLED_GLIMPSES + 1;
	return MIN(glimpse->until_ns + history->sampled_every_ns, range.end_ns - 1);
}

static struct qp_ending creator_of(const struct qp_span *span)
{
	const struct qp_wake *wake = span->wake;
	if (span->state != QP_READY || span->cpu != QP_NO_CPU || !wake || !wake->waker)
		return (struct qp_ending){ 0 };
	return (struct qp_ending){ QP_CAUSE_WAIT, wake->waker, wake->waker_stack, NULL };
}

static void on_span(void *data, const struct qp_span *span)
{
	struct qp_history *history = data;
	if (!is_wanted(history, span->begin_ns, span->end_ns))
		return;
	struct qp_thread_past *past = past_of(history, span->thread);
	struct qp_past_span entry = {
		.during = { span->begin_ns, span->end_ns },
		.state = span->state,
		.cpu = span->state == QP_READY && span->next_cpu != QP_NO_CPU ? span->next_cpu
									      : span->cpu,
		.priority = span->priority,
		.stack = span->stack,
		.syscall = span->syscall,
		.ending = span->state == QP_BLOCKED ? qp_ending_of(span) : creator_of(span),
	};
	KEEP(history, past->spans, entry);
	past->is_told = span->end_ns >= history->range.end_ns;
	keep_stack(history, &(struct qp_glimpse){ span->thread, qp_thread_stack(span->thread),
						  qp_thread_fiber(span->thread), span->end_ns });
}

static void on_requeue(void *data, const struct qp_requeue *requeue)
{
	struct qp_history *history = data;
	struct qp_thread_past *past = past_of(history, requeue->thread);
	/* A thread that is placed as it wakes up never waited in its old queue. */
	if (requeue->cause == QP_MIGRATION_WAKEUP || past->is_told)
		return;
	struct qp_past_queue entry = { { 0, requeue->time_ns }, requeue->from_cpu };
	KEEP(history, past->queues, entry);
}

static void on_cpu_span(void *data, const struct qp_cpu_span *span)
{
	struct qp_history *history = data;
	struct qp_cpu_past *past = qp_sparse_at(history->cpus, (guint)span->cpu);
	struct qp_past_occupant entry = { { span->begin_ns, span->end_ns },
					  span->thread,
					  span->priority };
	KEEP(history, past->occupants, entry);
}

static void on_interrupt(void *data, const struct qp_interrupt *interrupt)
{
	struct qp_history *history = data;
	if (interrupt->nested || !is_wanted(history, interrupt->begin_ns, interrupt->end_ns))
		return;
	struct qp_cpu_past *past = qp_sparse_at(history->cpus, (guint)interrupt->cpu);
	struct qp_past_interrupt entry = {
		{ interrupt->begin_ns, interrupt->end_ns },
		qp_interrupt_text(interrupt->context, interrupt->number, interrupt->name),
	};
	KEEP(history, past->interrupts, entry);
}

static void clear_thread(gpointer data)
{
	struct qp_thread_past *past = data;
	g_clear_pointer(&past->spans, g_array_unref);
	g_clear_pointer(&past->stacks, g_array_unref);
	g_clear_pointer(&past->queues, g_array_unref);
}

static void clear_cpu(gpointer data)
{
	struct qp_cpu_past *past = data;
	g_clear_pointer(&past->occupants, g_array_unref);
	g_clear_pointer(&past->interrupts, g_array_unref);
}

struct qp_history *qp_history_observe(struct qp_model *model, uint64_t begin_ns, uint64_t end_ns)
{
	static const struct qp_observer observer = {
		.on_span = on_span,
		.on_glimpse = on_glimpse,
		.on_requeue = on_requeue,
		.on_cpu_span = on_cpu_span,
		.on_interrupt = on_interrupt,
	};
	struct qp_history *history = g_new(struct qp_history, 1);
	*history = (struct qp_history){
		.model = model,
		.range = { begin_ns, end_ns },
		.threads = qp_sparse_create(sizeof(struct qp_thread_past), clear_thread),
		.cpus = qp_sparse_create(sizeof(struct qp_cpu_past), clear_cpu),
	};
	qp_model_observe(model, &observer, history);
	return history;
}

void qp_history_destroy(struct qp_history *history)
{
	g_array_unref(history->threads);
	g_array_unref(history->cpus);
	g_free(history);
}

const struct qp_thread_past *qp_history_of_thread(const struct qp_history *history,
						  const struct qp_thread *thread)
{
	static const struct qp_thread_past nothing;
	return thread->index < history->threads->len
		       ? &g_array_index(history->threads, struct qp_thread_past, thread->index)
		       : &nothing;
}

const struct qp_cpu_past *qp_history_of_cpu(const struct qp_history *history, int32_t cpu)
{
	static const struct qp_cpu_past nothing;
	return (guint)cpu < history->cpus->len
		       ? &g_array_index(history->cpus, struct qp_cpu_past, cpu)
		       : &nothing;
}

static const struct qp_interval *first_ending_after(const GArray *list, uint64_t time_ns)
{
	if (end_of(list) <= time_ns)
		return NULL;
	guint low = 0;
	for (guint high = list->len - 1; low < high;) {
		guint middle = low + (high - low) / 2;
		if (entry_at(list, middle)->end_ns > time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return entry_at(list, low);
}

const void *qp_history_cut(const GArray *list, struct qp_interval *rest, struct qp_interval *piece)
{
	const struct qp_interval *entry = first_ending_after(list, rest->begin_ns);
	bool covers = entry && entry->begin_ns <= rest->begin_ns;
	*piece = *rest;
	if (entry)
		piece->end_ns = MIN(rest->end_ns, covers ? entry->end_ns : entry->begin_ns);
	rest->begin_ns = piece->end_ns;
	return covers ? entry : NULL;
}
