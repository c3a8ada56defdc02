#include "analyzer/live/rates.h"

#include <math.h>

#include "analyzer/model/observer.h"
#include "common/duration.h"
#include "common/loops.h"

#define SLOTS (QP_RATES_READINGS + 1)
/* Of threads that have ended, a snapshot has only the latest to begin. */
#define MAX_ENDED_THREADS 1000

/* Of one function or thread. */
struct history {
	struct qp_live_figures readings[SLOTS];
	uint64_t open;                 /* a function's calls */
	bool has_recorded_call;        /* not only samples of the function */
	struct qp_function *innermost; /* a thread's */
	uint64_t unreported_ns;        /* since the model last heard of the thread */
};

struct qp_rates {
	struct qp_model *model;
	GHashTable *functions, *threads; /* to their histories */
	uint64_t times_ns[SLOTS];
	unsigned now; /* the slot of the latest reading; the next one holds the oldest */
};

struct qp_rates *qp_rates_create(struct qp_model *model)
{
	struct qp_rates *rates = g_new(struct qp_rates, 1);
	*rates = (struct qp_rates){
		.model = model,
		.functions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	return rates;
}

void qp_rates_destroy(struct qp_rates *rates)
{
	g_hash_table_destroy(rates->functions);
	g_hash_table_destroy(rates->threads);
	g_free(rates);
}

static struct history *history_of(GHashTable *histories, const void *subject)
{
	struct history *history = g_hash_table_lookup(histories, subject);
	if (!history) {
		history = g_new0(struct history, 1);
		g_hash_table_insert(histories, (gpointer)subject, history);
	}
	return history;
}

static uint64_t excess(uint64_t later, uint64_t earlier)
{
	return later - MIN(later, earlier);
}

static uint64_t scaled(uint64_t value, double factor)
{
	return (uint64_t)MIN(round((double)value * factor), (double)INT64_MAX / QP_STATE_COUNT);
}

/* Unknown time may get its state later. The wall time that passed is then shared out. */
static struct qp_times times_rate(const struct qp_times *now, const struct qp_times *then,
				  double factor)
{
	struct qp_times growth = qp_times_since(now, then);
	if (qp_times_wall(&growth))
		factor *= (double)excess(qp_times_wall(now), qp_times_wall(then)) /
			  (double)qp_times_wall(&growth);
	for (int state = 0; state < QP_STATE_COUNT; state++)
		growth.ns[state] = scaled(growth.ns[state], factor);
	return growth;
}

static struct qp_live_figures rate_of(const struct qp_rates *rates, const struct history *history)
{
	unsigned oldest = (rates->now + 1) % SLOTS;
	uint64_t begin_ns = MAX(rates->times_ns[oldest], qp_model_facts(rates->model)->begin_ns);
	uint64_t window_ns = excess(rates->times_ns[rates->now], begin_ns);
	if (!window_ns || qp_model_is_past_end(rates->model))
		return (struct qp_live_figures){ 0 };
	double factor = (double)QP_SECOND / (double)window_ns;
	const struct qp_live_figures *now = &history->readings[rates->now];
	const struct qp_live_figures *then = &history->readings[oldest];
	return (struct qp_live_figures){
		.calls = scaled(excess(now->calls, then->calls), factor),
		.calls_ns = scaled(excess(now->calls_ns, then->calls_ns), factor),
		.total = times_rate(&now->total, &then->total, factor),
		.self = times_rate(&now->self, &then->self, factor),
		.switches = scaled(excess(now->switches, then->switches), factor),
		.migrations = scaled(excess(now->migrations, then->migrations), factor),
	};
}

static void read_ended_calls(struct qp_rates *rates)
{
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(rates->model))) {
		const struct qp_figures *figures = &function->figures;
		struct history *history = history_of(rates->functions, function);
		history->open = 0;
		history->readings[rates->now] = (struct qp_live_figures){
			.calls = figures->durations.count,
			.calls_ns = figures->durations.sum_ns,
			.total = figures->total,
			.self = figures->self,
			.migrations = figures->migrations,
		};
	}
}

static void read_open_call(void *data, const struct qp_call *call)
{
	struct qp_rates *rates = data;
	if (call->estimated && call->function->is_recorded)
		return;
	struct history *thread = history_of(rates->threads, call->thread);
	thread->innermost = call->function;
	thread->unreported_ns = excess(rates->times_ns[rates->now], call->end_ns);

	struct history *function = history_of(rates->functions, call->function);
	struct qp_live_figures *figures = &function->readings[rates->now];
	function->open++;
	function->has_recorded_call |= !call->estimated;
	qp_times_add(&figures->total, &call->counted);
	qp_times_add(&figures->self, &call->self);
	if (call->outermost) {
		figures->total.ns[QP_UNKNOWN] += thread->unreported_ns;
		figures->migrations += call->migrations;
	}
}

static struct qp_live_figures read_thread(const struct qp_rates *rates,
					  const struct qp_thread *thread)
{
	return (struct qp_live_figures){
		.calls = thread->calls,
		.total = qp_model_thread_times(rates->model, thread),
		.switches = thread->switches,
		.migrations = thread->migrations,
	};
}

static void add_thread(struct qp_rates *rates, const struct qp_thread *thread,
		       const struct qp_rates_target *target)
{
	struct history *history = history_of(rates->threads, thread);
	struct qp_function *innermost = g_steal_pointer(&history->innermost);
	struct qp_live_figures sum = read_thread(rates, thread);
	if (innermost) {
		struct history *function = history_of(rates->functions, innermost);
		function->readings[rates->now].self.ns[QP_UNKNOWN] += history->unreported_ns;
		sum.total.ns[QP_UNKNOWN] += history->unreported_ns;
	}
	/* One that was there long before it was shown has no past to compare with. */
	unsigned before = (rates->now + SLOTS - 1) % SLOTS;
	if (!qp_times_wall(&history->readings[before].total) &&
	    thread->begin_ns < rates->times_ns[(rates->now + 1) % SLOTS])
		for (unsigned slot = 0; slot < SLOTS; slot++)
			history->readings[slot] = sum;
	history->readings[rates->now] = sum;

	struct qp_snapshot *snapshot = target->snapshot;
	struct qp_symbolizer *symbolizer = target->profile->symbolizer;
	struct qp_live_thread row = {
		.host = qp_snapshot_keep(snapshot, qp_model_facts(rates->model)->host),
		.name = qp_snapshot_keep(snapshot, thread->name),
		.function = qp_snapshot_keep(
			snapshot, innermost ? qp_symbolizer_name(symbolizer, innermost) : NULL),
		.short_function = qp_snapshot_keep(
			snapshot,
			innermost ? qp_symbolizer_short_name(symbolizer, innermost) : NULL),
		.pid = thread->pid,
		.tid = thread->tid,
		.state = innermost && history->unreported_ns ? QP_UNKNOWN : thread->state,
		.ended = thread->ended,
		.sum = sum,
		.rate = rate_of(rates, history),
	};
	g_array_append_val(snapshot->threads, row);
}

static bool is_profiled(const struct qp_thread *thread)
{
	return thread->has_calls || thread->sampled;
}

/* The scheduler names every thread; where a command was recorded, only its own matter. */
static GPtrArray *shown_threads(const struct qp_rates *rates)
{
	GPtrArray *shown = g_ptr_array_new();
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(rates->model))
		if (is_profiled(thread) && thread->pid && !thread->ended)
			g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
	bool shows_all = !qp_model_facts(rates->model)->command;
	QP_FOR_EACH(struct qp_thread, thread, qp_model_threads(rates->model))
		if (is_profiled(thread) || g_hash_table_contains(rates->threads, thread) ||
		    g_hash_table_contains(pids, GINT_TO_POINTER(thread->pid)) ||
		    (shows_all && qp_thread_is_listed(thread)))
			g_ptr_array_add(shown, thread);
	return shown;
}

static void add_threads(struct qp_rates *rates, const struct qp_rates_target *target)
{
	g_autoptr(GPtrArray) threads = shown_threads(rates);
	unsigned ended = 0;
	QP_FOR_EACH(const struct qp_thread, thread, threads)
		ended += thread->ended;
	QP_FOR_EACH(const struct qp_thread, thread, threads) {
		if (thread->ended && ended-- > MAX_ENDED_THREADS)
			g_hash_table_remove(rates->threads, thread);
		else
			add_thread(rates, thread, target);
	}
	qp_model_prune_threads(rates->model, rates->threads);
}

static void add_figures(struct qp_live_figures *sum, const struct qp_live_figures *more)
{
	sum->calls += more->calls;
	sum->calls_ns += more->calls_ns;
	qp_times_add(&sum->total, &more->total);
	qp_times_add(&sum->self, &more->self);
	sum->migrations += more->migrations;
}

static struct qp_live_function *row_of(const struct qp_rates_target *target,
				       struct qp_function *function)
{
	struct qp_snapshot *snapshot = target->snapshot;
	gpointer index = NULL;
	if (!g_hash_table_lookup_extended(target->rows, function, NULL, &index)) {
		const struct qp_row *known = qp_profile_row_of(target->profile, function);
		const char *name =
			known ? known->full_label
			      : qp_symbolizer_name(target->profile->symbolizer, function);
		struct qp_live_function row = {
			.name = qp_snapshot_keep(snapshot, name),
			.short_name = qp_snapshot_keep(
				snapshot, known ? known->short_name
						: qp_symbolizer_short_name(
							  target->profile->symbolizer, function)),
			.module = qp_snapshot_keep(
				snapshot, function->module ? function->module->path : NULL),
		};
		index = GUINT_TO_POINTER(snapshot->functions->len);
		g_hash_table_insert(target->rows, function, index);
		g_array_append_val(snapshot->functions, row);
	}
	return &g_array_index(snapshot->functions, struct qp_live_function,
			      GPOINTER_TO_UINT(index));
}

static void add_functions(struct qp_rates *rates, const struct qp_rates_target *target)
{
	QP_FOR_EACH(struct qp_function, function,
		    qp_functions_all(qp_model_functions(rates->model))) {
		const struct history *history = history_of(rates->functions, function);
		if (function->is_dropped ||
		    (!history->open && qp_figures_are_empty(&function->figures)))
			continue;
		struct qp_live_function *row = row_of(target, function);
		struct qp_live_figures rate = rate_of(rates, history);
		row->open += history->open;
		row->estimated |=
			qp_figures_are_estimated(&function->figures) && !history->has_recorded_call;
		row->max_ns = MAX(row->max_ns, function->figures.durations.max_ns);
		add_figures(&row->sum, &history->readings[rates->now]);
		add_figures(&row->rate, &rate);
	}
}

void qp_rates_add(struct qp_rates *rates, const struct qp_rates_target *target)
{
	rates->now = (rates->now + 1) % SLOTS;
	rates->times_ns[rates->now] = qp_model_facts(rates->model)->end_ns;
	read_ended_calls(rates);
	if (!qp_model_is_past_end(rates->model))
		qp_model_visit_open_calls(rates->model, read_open_call, rates);
	add_threads(rates, target);
	add_functions(rates, target);
}
