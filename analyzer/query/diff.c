/* Which changes are noise, and which fail the gate. */
#include "analyzer/query/diff.h"

#include <math.h>

#include "analyzer/query/chance.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

/* A default change must be as long as a scheduler's hiccup, and as this part of the run. */
#define LEAST_CHANGE_NS QP_MS
#define LEAST_CHANGE_DIVISOR 1000
#define STANDARD_ERRORS 3

/* The sums come first. */
static const struct qp_diff_metric metrics[] = {
	{ "total", .state = -1 },
	{ "self", .is_self = true, .state = -1 },
	{ "running", .state = QP_RUNNING },
	{ "ready", .state = QP_READY },
	{ "blocked", .state = QP_BLOCKED },
	{ "mean", .state = -1, .least_calls = 10 },
	{ "p50", .state = -1, .least_calls = 10, .percentile = 50 },
	{ "p99", .state = -1, .least_calls = 100, .percentile = 99 },
};

const struct qp_diff_metric *qp_diff_metric_find(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		if (!name || g_str_equal(name, metrics[i].name))
			return &metrics[i];
	qp_fail_usage(error,
		      "there is no metric '%s': choose total, self, running, ready, blocked, mean, "
		      "p50 or p99",
		      name);
	return NULL;
}

uint64_t qp_diff_measure(const struct qp_diff_metric *metric, const struct qp_diff_side *side)
{
	if (metric->percentile)
		return qp_durations_percentile(&side->durations, metric->percentile);
	if (metric->least_calls)
		return qp_durations_mean(&side->durations);
	const struct qp_times *times = metric->is_self ? &side->sums.self : &side->sums.total;
	return metric->state < 0 ? qp_times_wall(times) : times->ns[metric->state];
}

static uint64_t change_in(const struct qp_diff_metric *metric, const struct qp_diff_pair *pair)
{
	return qp_distance(qp_diff_measure(metric, &pair->old),
			   qp_diff_measure(metric, &pair->new));
}

/* What a change of the metric comes to over the whole run. */
static double summed_ns(const struct qp_diff_metric *metric, const struct qp_diff_pair *pair,
			uint64_t ns)
{
	uint64_t calls = MAX(pair->old.sums.calls, pair->new.sums.calls);
	return (double)ns * (metric->least_calls ? (double)calls : 1);
}

static bool is_measurable(const struct qp_diff *diff, const struct qp_diff_pair *pair, uint64_t ns)
{
	double variance = pair->old.sampling_variance + pair->new.sampling_variance;
	const struct qp_diff_options *options = &diff->options;
	double length_ns =
		options->has_min_change ? (double)ns : summed_ns(options->metric, pair, ns);
	return length_ns >= (double)options->min_change_ns &&
	       (double)ns * (double)ns > STANDARD_ERRORS * STANDARD_ERRORS * variance;
}

static bool exceeds(uint64_t change, double percent, uint64_t base)
{
	return (double)change * 100 > percent * (double)base;
}

static bool is_beyond_chance(const struct qp_diff *diff, const struct qp_diff_pair *pair,
			     uint64_t change, double percent)
{
	return pair->is_judged && change > pair->chance_ns && is_measurable(diff, pair, change) &&
	       exceeds(change, percent, qp_diff_measure(diff->options.metric, &pair->old));
}

static bool is_noise(const struct qp_diff *diff, const struct qp_diff_pair *pair)
{
	const struct qp_call_sums *old = &pair->old.sums;
	double percent = diff->options.noise_percent;
	bool is_counted = old->calls || pair->new.sums.calls;
	/* Samples hit a rare function in one run and miss it in the next. */
	bool is_sampled = pair->old.sampling_variance + pair->new.sampling_variance > 0;
	if ((!pair->old.row || !pair->new.row) && (is_counted || !is_sampled))
		return false;
	if (diff->options.metric->least_calls)
		return !is_beyond_chance(diff, pair, change_in(diff->options.metric, pair),
					 percent);
	if (exceeds(qp_distance(old->calls, pair->new.sums.calls), percent, old->calls))
		return false;
	for (size_t i = 0; !metrics[i].least_calls; i++) {
		uint64_t change = change_in(&metrics[i], pair);
		uint64_t base = qp_times_wall(metrics[i].is_self ? &old->self : &old->total);
		if (is_measurable(diff, pair, change) && exceeds(change, percent, base))
			return false;
	}
	return true;
}

static bool fails(const struct qp_diff *diff, const struct qp_diff_pair *pair)
{
	uint64_t old_ns = qp_diff_measure(diff->options.metric, &pair->old);
	uint64_t new_ns = qp_diff_measure(diff->options.metric, &pair->new);
	if (diff->options.metric->is_self)
		new_ns -= MIN(new_ns, diff->moved_ns);
	return diff->options.has_gate && new_ns > old_ns &&
	       is_beyond_chance(diff, pair, new_ns - old_ns, diff->options.fail_above_percent);
}

static int compare_changes(gconstpointer left, gconstpointer right, gpointer metric)
{
	const struct qp_diff_pair *a = *(const struct qp_diff_pair *const *)left;
	const struct qp_diff_pair *b = *(const struct qp_diff_pair *const *)right;
	return qp_larger_first((uint64_t)summed_ns(metric, a, change_in(metric, a)),
			       (uint64_t)summed_ns(metric, b, change_in(metric, b)));
}

static uint64_t default_min_change(const struct qp_profile *profile)
{
	uint64_t longest_ns = 0;
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		longest_ns = MAX(longest_ns, qp_times_wall(&row->figures->total));
	return MAX(LEAST_CHANGE_NS, longest_ns / LEAST_CHANGE_DIVISOR);
}

static bool was_dropped_in(const struct qp_profile *profile, const struct qp_diff_side *side,
			   const char *name)
{
	if (side->row)
		return side->row->function->is_dropped;
	QP_FOR_EACH(const struct qp_row, row, profile->dropped)
		if (g_str_equal(row->function->name, name))
			return true;
	return false;
}

static void find_dropped(struct qp_diff *diff)
{
	QP_FOR_EACH(struct qp_diff_pair, pair, diff->pairs) {
		bool in_old = was_dropped_in(diff->old, &pair->old, pair->name);
		bool in_new = was_dropped_in(diff->new, &pair->new, pair->name);
		pair->is_dropped = in_old != in_new;
		if (pair->is_dropped)
			diff->moved_ns +=
				qp_times_wall(&(in_new ? &pair->old : &pair->new)->sums.self);
	}
}

static GPtrArray *match(const struct qp_diff_trace *old, const struct qp_diff_trace *new)
{
	GPtrArray *pairs = qp_diff_match(old->profile, new->profile);
	QP_FOR_EACH(struct qp_diff_pair, pair, pairs) {
		if (pair->old.row)
			pair->old.spread = qp_spreads_find(old->spreads, pair->old.row->function);
		if (pair->new.row)
			pair->new.spread = qp_spreads_find(new->spreads, pair->new.row->function);
	}
	return pairs;
}

static bool has_enough_calls(const struct qp_diff_metric *metric, const struct qp_diff_side *side)
{
	return side->row && qp_durations_timed(&side->durations) >= metric->least_calls;
}

static int compare_sides(gconstpointer left, gconstpointer right, gpointer metric)
{
	return qp_smaller_first(
		qp_diff_measure(metric, *(const struct qp_diff_side *const *)left),
		qp_diff_measure(metric, *(const struct qp_diff_side *const *)right));
}

/* Swaps the median of the baselines' sides into the pair. */
static void take_median(const struct qp_diff_metric *metric, struct qp_diff_pair *pair,
			GPtrArray *sides)
{
	double mean = 0, variance = 0;
	QP_FOR_EACH(const struct qp_diff_side, side, sides)
		mean += (double)qp_diff_measure(metric, side) / sides->len;
	QP_FOR_EACH(const struct qp_diff_side, side, sides)
		variance += pow((double)qp_diff_measure(metric, side) - mean, 2);
	pair->baseline_deviation_ns = sqrt(variance / MAX(sides->len - 1, 1));
	g_ptr_array_sort_with_data(sides, compare_sides, (gpointer)metric);
	struct qp_diff_side *median = sides->pdata[sides->len / 2];
	struct qp_diff_side first = pair->old;
	pair->old = *median;
	*median = first;
}

/* The pairs are the first baseline's; the others meet them through the new trace's functions. */
static void add_baselines(struct qp_diff *diff, const struct qp_diff_trace *new)
{
	const struct qp_diff_metric *metric = diff->options.metric;
	g_autoptr(GPtrArray) matches =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) by_row =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (unsigned i = 0; i < diff->baseline_count; i++) {
		GPtrArray *pairs =
			i ? match(&diff->baselines[i], new) : g_ptr_array_ref(diff->pairs);
		g_ptr_array_add(matches, pairs);
		QP_FOR_EACH(struct qp_diff_pair, pair, pairs) {
			if (!pair->new.row || !has_enough_calls(metric, &pair->old))
				continue;
			if (!g_hash_table_contains(by_row, pair->new.row))
				g_hash_table_insert(by_row, (gpointer)pair->new.row,
						    g_ptr_array_new());
			g_ptr_array_add(g_hash_table_lookup(by_row, pair->new.row), &pair->old);
		}
	}
	QP_FOR_EACH(struct qp_diff_pair, pair, diff->pairs) {
		GPtrArray *sides = g_hash_table_lookup(by_row, pair->new.row);
		if (sides)
			take_median(metric, pair, sides);
	}
}

/* Returns how many of the functions take long enough to fail by chance. */
static unsigned choose_judged(const struct qp_diff *diff)
{
	const struct qp_diff_metric *metric = diff->options.metric;
	unsigned count = 0;
	QP_FOR_EACH(struct qp_diff_pair, pair, diff->pairs) {
		pair->is_judged = !pair->is_dropped && has_enough_calls(metric, &pair->old) &&
				  has_enough_calls(metric, &pair->new);
		count += pair->is_judged &&
			 is_measurable(diff, pair, qp_diff_measure(metric, &pair->new));
	}
	return count;
}

void qp_diff_init(struct qp_diff *diff, const struct qp_diff_trace *traces, unsigned count,
		  const struct qp_diff_options *options)
{
	const struct qp_diff_trace *new = &traces[count - 1];
	*diff = (struct qp_diff){ traces,       count - 1, traces->profile,
				  new->profile, *options,  .pairs = match(traces, new) };
	add_baselines(diff, new);
	find_dropped(diff);
	if (!options->has_min_change)
		diff->options.min_change_ns = default_min_change(diff->old);
	double standard_errors = qp_chance_standard_errors(choose_judged(diff));
	QP_FOR_EACH(struct qp_diff_pair, pair, diff->pairs) {
		pair->chance_ns =
			pair->is_judged ? qp_chance_ns(options, pair, standard_errors) : 0;
		pair->fails = fails(diff, pair);
		pair->is_noise = pair->is_dropped || (!pair->fails && is_noise(diff, pair));
	}
	g_ptr_array_sort_with_data(diff->pairs, compare_changes, (gpointer)options->metric);
}

void qp_diff_deinit(struct qp_diff *diff)
{
	g_clear_pointer(&diff->pairs, g_ptr_array_unref);
}

bool qp_diff_percent(const struct qp_diff *diff, const struct qp_diff_pair *pair, double *percent)
{
	double old = (double)qp_diff_measure(diff->options.metric, &pair->old);
	double new = (double)qp_diff_measure(diff->options.metric, &pair->new);
	*percent = old > 0 ? 100 * (new - old) / old : 0;
	return old > 0;
}

static bool knows_states(const struct qp_profile *profile)
{
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		if (qp_times_wall(&row->figures->total) > row->figures->total.ns[QP_UNKNOWN])
			return true;
	return false;
}

bool qp_diff_check_comparable(const struct qp_diff *diff, GError **error)
{
	const struct qp_diff_metric *metric = diff->options.metric;
	bool has_states = knows_states(diff->new);
	for (unsigned i = 0; i < diff->baseline_count; i++)
		has_states &= knows_states(diff->baselines[i].profile);
	if (metric->state >= 0 && !has_states)
		return qp_fail(error,
			       "a trace with no scheduler events has no %s time to judge: record "
			       "both with a scheduler source, or use --metric total",
			       metric->name);
	bool has_common = false;
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs) {
		if (pair->is_judged)
			return true;
		has_common |= pair->old.row && pair->new.row;
	}
	if (has_common)
		return qp_fail(
			error,
			"too few calls: %s needs %u timed calls of a function in both traces, and "
			"none has them. Record for longer, or use --metric total",
			metric->name, metric->least_calls);
	return qp_fail(error, "the traces have no function in common, so --fail-above has nothing "
			      "to judge: compare recordings of one program, with its symbols");
}
