/*
 * Answers with what a reader should look at first: the worst tails, missed deadlines and locks.
 * Each comes with the explanation of its worst case, which also tells a priority inversion. It
 * only ranks what the queries find, and a query that has no answer adds no finding. A trace with
 * no tail and no miss, such as a sampled one, gets its longest waits and hottest functions.
 */
#include "analyzer/output/locks.h"
#include "analyzer/output/periods.h"
#include "analyzer/output/why.h"
#include "analyzer/query/late.h"
#include "analyzer/query/slow_functions.h"
#include "analyzer/query/waits.h"
#include "analyzer/viewer/answers/answers.h"
#include "analyzer/viewer/answers/incidents.h"
#include "analyzer/viewer/reader_lock.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define MAX_OF_A_KIND 3
/* Each try may read the trace again, so there are few, and none is begun after this long. */
#define MAX_TRIES 8
#define MAX_SEARCH_US (3 * G_TIME_SPAN_SECOND)
/* A shorter delay is no finding. */
#define LEAST_NS (100 * QP_US)
#define SHORTEST_PERIOD_NS (50 * QP_US)
#define LEAST_CYCLES 10
/* A function is hot if it has one such part of all the running time. */
#define HOT_PART 50

struct search {
	const struct qp_store *store;
	json_t *findings;
	struct qp_incidents *incidents;
	/* Of the present kind. */
	int64_t until_us;
	unsigned tries, found;
};

static void begin_kind(struct search *search)
{
	*search = (struct search){ search->store, search->findings, search->incidents,
				   .until_us = g_get_monotonic_time() + MAX_SEARCH_US };
}

static bool may_try(struct search *search)
{
	qp_reader_lock_yield();
	return search->found < MAX_OF_A_KIND && search->tries++ < MAX_TRIES &&
	       g_get_monotonic_time() < search->until_us;
}

/* Takes the figures. One more sign of a known incident leaves room for another incident. */
static void add_finding(struct search *search, const char *kind, const struct qp_why *why,
			json_t *figures)
{
	bool is_new = false;
	guint incident = qp_incidents_add(search->incidents, why, &is_new);
	json_object_update_new(
		figures, json_pack("{ss so so so}", "kind", kind, "label",
				   qp_json_text(why->row ? why->row->full_label : NULL), "incident",
				   qp_json_count(incident), "why", qp_why_json(why)));
	json_array_append_new(search->findings, figures);
	search->found += is_new;
}

/* A caller shares the slowest call of its callee, and one of them is enough. */
static bool overlaps_any(const GArray *calls, const struct qp_stored_call *call)
{
	QP_FOR_EACH_VALUE(const struct qp_stored_call, other, calls)
		if (other->thread == call->thread && other->during.begin_ns < call->during.end_ns &&
		    call->during.begin_ns < other->during.end_ns)
			return true;
	return false;
}

static bool stands_out(const struct qp_slow_function *function)
{
	const struct qp_durations *durations = &function->row->figures->durations;
	return !function->is_idle && function->tail_ns >= LEAST_NS &&
	       durations->max_ns > 2 * qp_durations_percentile(durations, 50);
}

static void find_tails(struct search *search, const GArray *functions)
{
	g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(struct qp_stored_call));
	begin_kind(search);
	QP_FOR_EACH_VALUE(const struct qp_slow_function, function, functions) {
		g_auto(qp_why) why = { 0 };
		struct qp_call_choice slowest = { .row = function->row };
		if (!stands_out(function) || !may_try(search) ||
		    !qp_why_ask(search->store, &slowest, &why, NULL) ||
		    overlaps_any(shown, &why.found.call))
			continue;
		g_array_append_val(shown, why.found.call);
		add_finding(search, "tail", &why,
			    json_pack("{so sb}", "tail_ns", qp_json_count(function->tail_ns),
				      "is_one_call", function->is_one_call));
	}
}

static int compare_running(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(
		(*(const struct qp_row *const *)left)->figures->total.ns[QP_RUNNING],
		(*(const struct qp_row *const *)right)->figures->total.ns[QP_RUNNING]);
}

/* A loop's outermost function runs longest, so it comes before those that share its period. */
static GPtrArray *possible_loops(const struct qp_profile *profile)
{
	GPtrArray *rows = g_ptr_array_new();
	uint64_t most_cycles = (profile->end_ns - profile->begin_ns) / SHORTEST_PERIOD_NS;
	QP_FOR_EACH(struct qp_row, row, profile->rows) {
		uint64_t calls = qp_durations_timed(&row->figures->durations);
		if (calls >= LEAST_CYCLES && calls <= most_cycles)
			g_ptr_array_add(rows, row);
	}
	g_ptr_array_sort(rows, compare_running);
	return rows;
}

static const struct qp_cycle *worst_miss(const struct qp_periods *periods)
{
	const struct qp_cycle *worst = NULL;
	QP_FOR_EACH_VALUE(const struct qp_cycle, cycle, periods->cycles)
		if (cycle->misses &&
		    (!worst || qp_cycle_response_ns(cycle) > qp_cycle_response_ns(worst)))
			worst = cycle;
	return worst;
}

static void add_miss(struct search *search, const struct qp_periods *periods,
		     const struct qp_cycle *cycle)
{
	struct qp_call_choice choice = { periods->row, .number = cycle->number };
	bool began_late = periods->deadline_is_for_start ||
			  cycle->late_ns > qp_interval_length(cycle->during);
	g_auto(qp_why) why = { 0 };
	if (began_late ? qp_why_ask_late(search->store, periods, &choice, &why, NULL)
		       : qp_why_ask(search->store, &choice, &why, NULL))
		add_finding(search, "misses", &why,
			    json_pack("{so so so}", "misses", qp_json_count(periods->misses),
				      "cycles", qp_json_count(periods->cycles->len), "period_ns",
				      qp_json_count(periods->period_ns)));
}

static void find_misses(struct search *search)
{
	g_autoptr(GPtrArray) rows = possible_loops(search->store->profile);
	g_autoptr(GHashTable) looping_threads = g_hash_table_new(NULL, NULL);
	begin_kind(search);
	QP_FOR_EACH(const struct qp_row, row, rows) {
		g_auto(qp_periods) periods = { 0 };
		struct qp_periods_question question = { .row = row };
		if (!may_try(search) || !qp_periods_ask(search->store, &question, &periods, NULL))
			continue;
		const struct qp_cycle *first = &g_array_index(periods.cycles, struct qp_cycle, 0);
		const struct qp_cycle *worst = worst_miss(&periods);
		if (g_hash_table_add(looping_threads, (gpointer)first->thread) && worst)
			add_miss(search, &periods, worst);
	}
}

static int compare_waited(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_lock *const *)left)->waited.ns,
			       (*(const struct qp_lock *const *)right)->waited.ns);
}

static bool explain_wait(const struct search *search, const struct qp_host_store *host,
			 const struct qp_thread *thread, uint64_t begin_ns, struct qp_why *why)
{
	struct qp_call_choice choice = { .at = { QP_BOUND_ABSOLUTE, begin_ns },
					 .host = qp_model_facts(host->model)->host,
					 .tid = thread->tid };
	return qp_why_ask_wait(search->store, &choice, why, NULL);
}

static void add_lock(struct search *search, const struct qp_host_store *host,
		     const struct qp_lock *lock)
{
	const struct qp_lock_place *longest = lock->waiters->pdata[0];
	QP_FOR_EACH(const struct qp_lock_place, place, lock->waiters)
		if (place->waited.max_ns > longest->waited.max_ns)
			longest = place;
	g_auto(qp_why) why = { 0 };
	g_autofree char *name = qp_lock_text(search->store->profile->symbolizer, lock);
	if (explain_wait(search, host, longest->thread, longest->waited.max_begin_ns, &why))
		add_finding(search, "lock", &why,
			    json_pack("{so so so}", "lock", qp_json_text(name), "total_ns",
				      qp_json_count(lock->waited.ns), "count",
				      qp_json_count(lock->waited.count)));
}

static void find_locks(struct search *search, const struct qp_host_store *host)
{
	g_autoptr(GPtrArray) locks = qp_locks_sum(host);
	g_ptr_array_sort(locks, compare_waited);
	begin_kind(search);
	QP_FOR_EACH(const struct qp_lock, lock, locks)
		if (lock->waited.ns >= LEAST_NS && may_try(search))
			add_lock(search, host, lock);
}

static int compare_waits(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_wait *const *)left)->ns,
			       (*(const struct qp_wait *const *)right)->ns);
}

/*
 * A wait on a futex is for a lock, and so a finding already, or else mostly for work. If some
 * threads were profiled, the others are bystanders.
 */
static bool holds_up_work(const struct qp_wait *wait, const struct qp_profile *profile)
{
	const char *syscall = wait->blame.syscall;
	return !wait->idle && wait->max_ns >= LEAST_NS &&
	       (wait->blame.stack || !profile->rows->len) && !qp_syscall_waits_for_lock(syscall) &&
	       !(syscall && g_str_has_prefix(syscall, "futex"));
}

static void find_waits(struct search *search, const struct qp_host_store *host)
{
	g_autoptr(GPtrArray) waits = qp_waits_sum_blocked(host);
	g_ptr_array_sort(waits, compare_waits);
	begin_kind(search);
	QP_FOR_EACH(const struct qp_wait, wait, waits) {
		g_auto(qp_why) why = { 0 };
		if (!holds_up_work(wait, search->store->profile) || !may_try(search) ||
		    !explain_wait(search, host, wait->blame.thread, wait->max_begin_ns, &why))
			continue;
		const struct qp_stack *stack = wait->blame.stack;
		const struct qp_row *row =
			stack ? qp_store_row_of(search->store, stack->function) : NULL;
		add_finding(
			search, "wait", &why,
			json_pack("{so so so so}", "thread", qp_json_text(wait->blame.thread->name),
				  "place", qp_json_text(row ? row->label : NULL), "total_ns",
				  qp_json_count(wait->ns), "count", qp_json_count(wait->count)));
	}
}

static uint64_t own_running_ns(const struct qp_row *row)
{
	return row->figures->self.ns[QP_RUNNING];
}

static int compare_own_running(gconstpointer left, gconstpointer right)
{
	return qp_larger_first(own_running_ns(*(const struct qp_row *const *)left),
			       own_running_ns(*(const struct qp_row *const *)right));
}

static void find_hot_functions(struct search *search)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	uint64_t all_ns = 0;
	QP_FOR_EACH(struct qp_row, row, search->store->profile->rows) {
		all_ns += own_running_ns(row);
		g_ptr_array_add(rows, row);
	}
	g_ptr_array_sort(rows, compare_own_running);
	g_ptr_array_set_size(rows, (gint)MIN(rows->len, MAX_OF_A_KIND));
	QP_FOR_EACH(const struct qp_row, row, rows)
		if (own_running_ns(row) >= MAX(LEAST_NS, all_ns / HOT_PART))
			json_array_append_new(
				search->findings,
				json_pack("{ss so sn so so sn}", "kind", "hot", "label",
					  qp_json_text(row->full_label), "incident", "running_ns",
					  qp_json_count(own_running_ns(row)), "all_running_ns",
					  qp_json_count(all_ns), "why"));
}

json_t *qp_answer_findings(const struct qp_store *store)
{
	g_autoptr(qp_incidents) incidents = qp_incidents_create();
	struct search search = { store, json_array(), .incidents = incidents };
	g_autoptr(GArray) functions = qp_slow_functions_find(store, NULL);
	if (functions)
		find_tails(&search, functions);
	find_misses(&search);
	bool has_slow_calls = json_array_size(search.findings) > 0;
	QP_FOR_EACH(const struct qp_host_store, host, store->hosts) {
		find_locks(&search, host);
		if (!has_slow_calls)
			find_waits(&search, host);
	}
	if (!has_slow_calls)
		find_hot_functions(&search);
	return json_pack("{so}", "findings", search.findings);
}
