#include "analyzer/query/periods.h"

#include "analyzer/query/grid.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define LEAST_CALLS 5
/* Periods that differ by less than one such part are the same. */
#define SAME_PERIOD_PARTS 20
/* Threads take turns at one grid if that makes this much more of the intervals regular. */
#define TURNS_PERMILLE 100
/* A thread that is blocked for less of its life never waits for a tick. */
#define LEAST_BLOCKED_PERMILLE 10
#define FILLED_PERMILLE 900

/* The cycles that share a grid. */
struct loop {
	GPtrArray *cycles;
	GArray *points; /* one for each */
	struct qp_rhythm rhythm;
};

static struct loop *add_loop(GPtrArray *loops)
{
	struct loop *loop = g_new(struct loop, 1);
	*loop = (struct loop){ g_ptr_array_new(),
			       .points = g_array_new(FALSE, FALSE, sizeof(struct qp_grid_point)) };
	g_ptr_array_add(loops, loop);
	return loop;
}

static void destroy_loop(gpointer data)
{
	struct loop *loop = data;
	g_ptr_array_unref(loop->cycles);
	g_array_unref(loop->points);
	g_free(loop);
}

static struct qp_grid_point *points_of(const struct loop *loop)
{
	return &g_array_index(loop->points, struct qp_grid_point, 0);
}

/* The loop with the most regular intervals comes first. */
static int compare_loops(gconstpointer left, gconstpointer right)
{
	const struct qp_rhythm *a = &(*(const struct loop *const *)left)->rhythm;
	const struct qp_rhythm *b = &(*(const struct loop *const *)right)->rhythm;
	if (qp_rhythm_is_periodic(a) != qp_rhythm_is_periodic(b))
		return qp_rhythm_is_periodic(a) ? -1 : 1;
	return qp_larger_first(a->regular, b->regular);
}

/* One loop for each thread, or else for each host. */
static GPtrArray *find_loops(const GArray *cycles, bool by_thread)
{
	GPtrArray *loops = g_ptr_array_new_with_free_func(destroy_loop);
	g_autoptr(GHashTable) by_key = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH_VALUE(struct qp_cycle, cycle, cycles) {
		gpointer key = by_thread ? (gpointer)cycle->thread : GUINT_TO_POINTER(cycle->host);
		struct loop *loop = g_hash_table_lookup(by_key, key);
		if (!loop)
			g_hash_table_insert(by_key, key, loop = add_loop(loops));
		bool is_threads_first = g_hash_table_add(seen, (gpointer)cycle->thread);
		struct qp_grid_point point = {
			cycle->during.begin_ns,
			.follows_gap =
				!loop->cycles->len || (cycle->follows_gap && !is_threads_first),
		};
		g_ptr_array_add(loop->cycles, cycle);
		g_array_append_val(loop->points, point);
	}
	QP_FOR_EACH(struct loop, loop, loops)
		loop->rhythm = qp_grid_find_rhythm(points_of(loop), loop->points->len);
	g_ptr_array_sort(loops, compare_loops);
	return loops;
}

static int64_t regular_permille(const struct loop *loop)
{
	return qp_permille(loop->rhythm.regular, loop->rhythm.intervals);
}

static bool is_same_period(uint64_t found_ns, uint64_t period_ns)
{
	return qp_distance(found_ns, period_ns) <= period_ns / SAME_PERIOD_PARTS;
}

static bool has_period(const struct loop *loop, uint64_t period_ns)
{
	return qp_rhythm_is_periodic(&loop->rhythm) &&
	       is_same_period(loop->rhythm.period_ns, period_ns);
}

static GPtrArray *choose_loops(const GArray *cycles, uint64_t given_ns)
{
	g_autoptr(GPtrArray) own = find_loops(cycles, true);
	if (own->len == 1)
		return g_steal_pointer(&own);
	for (guint i = 0; i < own->len; i++) {
		if (given_ns && has_period(own->pdata[i], given_ns)) {
			g_ptr_array_insert(own, 0, g_ptr_array_steal_index(own, i));
			return g_steal_pointer(&own);
		}
	}
	g_autoptr(GPtrArray) shared = find_loops(cycles, false);
	const struct loop *best_own = own->pdata[0];
	const struct loop *best_shared = shared->pdata[0];
	bool take_turns =
		has_period(best_shared, given_ns) || !qp_rhythm_is_periodic(&best_own->rhythm) ||
		regular_permille(best_shared) > regular_permille(best_own) + TURNS_PERMILLE;
	return take_turns ? g_steal_pointer(&shared) : g_steal_pointer(&own);
}

/* Whether most calls last nearly until the next begins. */
static bool is_filled(const struct loop *loop)
{
	guint filled = 0;
	for (guint i = 1; i < loop->cycles->len; i++) {
		const struct qp_cycle *before = loop->cycles->pdata[i - 1];
		filled += qp_permille(qp_interval_length(before->during),
				      points_of(loop)[i].begin_ns - before->during.begin_ns) >=
			  FILLED_PERMILLE;
	}
	return filled > loop->cycles->len / 2;
}

static bool never_waits(const struct qp_thread *thread)
{
	const struct qp_times *times = &thread->times;
	uint64_t active_ns = times->ns[QP_RUNNING] + times->ns[QP_READY];
	return active_ns && qp_permille(times->ns[QP_BLOCKED], active_ns) < LEAST_BLOCKED_PERMILLE;
}

static bool check_periodic(const struct loop *loop, const char *label, GError **error)
{
	const struct qp_cycle *first = loop->cycles->pdata[0];
	if (is_filled(loop) && never_waits(first->thread))
		return qp_fail(error,
			       "%s is not periodic: each call begins as the last one ends, and its "
			       "thread never waits. If it polls for a tick, give --period",
			       label);
	return qp_rhythm_is_periodic(&loop->rhythm) ||
	       qp_fail(error,
		       "%s is not periodic: %zu of the %zu intervals between its starts are near "
		       "the commonest, %s, and they fill %.0f%% of the time. If it is meant to be, "
		       "give --period",
		       label, loop->rhythm.regular, loop->rhythm.intervals,
		       qp_duration_format(loop->rhythm.period_ns).text,
		       (double)MIN(1000, qp_permille(loop->rhythm.regular * loop->rhythm.period_ns,
						     loop->rhythm.span_ns)) /
			       10);
}

/* The bounds are 1, 2 and 5 times the powers of ten, from a microsecond up. */
static void count_jitter(GArray *histogram, uint64_t interval_ns, uint64_t period_ns)
{
	static const uint64_t factors[] = { 1, 2, 5 };
	uint64_t decade_ns = QP_US;
	for (guint i = 0;; i++) {
		struct qp_jitter_bucket *bucket = qp_sparse_at(histogram, i);
		bucket->under_ns = decade_ns * factors[i % G_N_ELEMENTS(factors)];
		if (qp_distance(interval_ns, period_ns) < bucket->under_ns) {
			++*(interval_ns < period_ns ? &bucket->shorter : &bucket->longer);
			return;
		}
		if (i % G_N_ELEMENTS(factors) == G_N_ELEMENTS(factors) - 1)
			decade_ns *= 10;
	}
}

static void trim_histogram(GArray *histogram)
{
	guint empty = 0;
	QP_FOR_EACH_VALUE(const struct qp_jitter_bucket, bucket, histogram) {
		if (bucket->shorter || bucket->longer)
			break;
		empty++;
	}
	if (empty)
		g_array_remove_range(histogram, 0, empty);
}

static void add_loop_figures(struct qp_periods *periods, const struct loop *loop, bool is_given)
{
	struct qp_grid_point *points = points_of(loop);
	qp_grid_fit(points, loop->points->len, periods->period_ns, is_given);
	for (guint i = 0; i < loop->cycles->len; i++) {
		struct qp_cycle *cycle = loop->cycles->pdata[i];
		cycle->late_ns = points[i].late_ns;
		cycle->skipped = points[i].skipped;
		uint64_t response_ns = qp_cycle_response_ns(cycle);
		cycle->misses = (periods->deadline_is_for_start ? cycle->late_ns : response_ns) >
				periods->deadline_ns;
		periods->misses += cycle->misses;
		periods->skipped += cycle->skipped;
		periods->gaps += i && points[i].follows_gap;
		qp_durations_add(&periods->lateness, cycle->late_ns);
		qp_durations_add(&periods->response, response_ns);
		if (points[i].follows_gap)
			continue;
		uint64_t interval_ns = points[i].begin_ns - points[i - 1].begin_ns;
		qp_durations_add(&periods->jitter, qp_distance(interval_ns, periods->period_ns));
		count_jitter(periods->histogram, interval_ns, periods->period_ns);
	}
}

static void add_threads(GHashTable *threads, const struct loop *loop)
{
	QP_FOR_EACH(const struct qp_cycle, cycle, loop->cycles)
		g_hash_table_add(threads, (gpointer)cycle->thread);
}

/* Measures the loops that are like the first, and drops the cycles of the others. */
static void measure_loops(struct qp_periods *periods, const GPtrArray *loops, bool is_given)
{
	const struct loop *first = loops->pdata[0];
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct loop, loop, loops) {
		bool is_alike = loop == first || has_period(loop, first->rhythm.period_ns);
		add_threads(is_alike ? threads : others, loop);
		if (is_alike)
			add_loop_figures(periods, loop, is_given);
	}
	periods->threads = g_hash_table_size(threads);
	periods->other_threads = g_hash_table_size(others);
	guint kept = 0;
	QP_FOR_EACH_VALUE(const struct qp_cycle, cycle, periods->cycles)
		if (g_hash_table_contains(threads, cycle->thread))
			g_array_index(periods->cycles, struct qp_cycle, kept++) = *cycle;
	g_array_set_size(periods->cycles, kept);
	trim_histogram(periods->histogram);
}

/* Takes the cycles. */
static bool measure_cycles(GArray *cycles, const struct qp_periods_question *question,
			   struct qp_periods *periods, GError **error)
{
	const char *label = question->row->label;
	periods->row = question->row;
	periods->cycles = cycles;
	periods->histogram = qp_sparse_create(sizeof(struct qp_jitter_bucket), NULL);
	guint needed = question->period_ns ? 2 : LEAST_CALLS;
	if (cycles->len < needed)
		return qp_fail(error,
			       "%s has too few calls to show a period: %u with a known start, and "
			       "it takes %u. Record for longer, or name the function that the loop "
			       "calls once in a cycle",
			       label, cycles->len, needed);
	g_autoptr(GPtrArray) loops = choose_loops(cycles, question->period_ns);
	const struct loop *first = loops->pdata[0];
	if (!question->period_ns && !check_periodic(first, label, error))
		return false;
	if (qp_rhythm_is_periodic(&first->rhythm))
		periods->found_period_ns = first->rhythm.period_ns;
	periods->period_ns = question->period_ns ? question->period_ns : first->rhythm.period_ns;
	periods->deadline_ns = question->deadline_ns ? question->deadline_ns : periods->period_ns;
	periods->deadline_is_for_start =
		!question->deadline_ns && is_filled(first) &&
		is_same_period(first->rhythm.period_ns, periods->period_ns);
	measure_loops(periods, loops, question->period_ns);
	return true;
}

bool qp_periods_ask(const struct qp_store *store, const struct qp_periods_question *question,
		    struct qp_periods *periods, GError **error)
{
	periods->profile = store->profile;
	GArray *cycles = qp_cycles_list(store, question->row, error);
	return cycles && measure_cycles(cycles, question, periods, error);
}

void qp_periods_clear(struct qp_periods *periods)
{
	g_clear_pointer(&periods->cycles, g_array_unref);
	g_clear_pointer(&periods->histogram, g_array_unref);
	qp_durations_clear(&periods->jitter);
	qp_durations_clear(&periods->lateness);
	qp_durations_clear(&periods->response);
}

static int compare_lateness(gconstpointer left, gconstpointer right)
{
	return qp_larger_first((*(const struct qp_cycle *const *)left)->late_ns,
			       (*(const struct qp_cycle *const *)right)->late_ns);
}

GPtrArray *qp_periods_by_lateness(const struct qp_periods *periods)
{
	GPtrArray *cycles = g_ptr_array_sized_new(periods->cycles->len);
	QP_FOR_EACH_VALUE(struct qp_cycle, cycle, periods->cycles)
		g_ptr_array_add(cycles, cycle);
	g_ptr_array_sort(cycles, compare_lateness);
	return cycles;
}
