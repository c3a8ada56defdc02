/* Which changes are noise, and which fail the gate. */
#include "analyzer/query/diff.h"

#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

/* A default change must be as long as a scheduler's hiccup, and as this part of the run. */
#define LEAST_CHANGE_NS QP_MS
#define LEAST_CHANGE_DIVISOR 1000
#define STANDARD_ERRORS 3

static const struct qp_diff_metric metrics[] = {
	{ "total", false, -1 },           { "self", true, -1 },
	{ "running", false, QP_RUNNING }, { "ready", false, QP_READY },
	{ "blocked", false, QP_BLOCKED },
};

const struct qp_diff_metric *qp_diff_metric_find(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		if (!name || g_str_equal(name, metrics[i].name))
			return &metrics[i];
	qp_fail_usage(error,
		      "there is no metric '%s': choose total, self, running, ready or blocked",
		      name);
	return NULL;
}

uint64_t qp_diff_measure(const struct qp_diff_metric *metric, const struct qp_diff_side *side)
{
	const struct qp_times *times = metric->is_self ? &side->sums.self : &side->sums.total;
	return metric->state < 0 ? qp_times_wall(times) : times->ns[metric->state];
}

static uint64_t change_in(const struct qp_diff_metric *metric, const struct qp_diff_pair *pair)
{
	return qp_distance(qp_diff_measure(metric, &pair->old),
			   qp_diff_measure(metric, &pair->new));
}

static bool is_measurable(const struct qp_diff *diff, const struct qp_diff_pair *pair, uint64_t ns)
{
	double variance = pair->old.sampling_variance + pair->new.sampling_variance;
	return ns >= diff->options.min_change_ns &&
	       (double)ns * (double)ns > STANDARD_ERRORS * STANDARD_ERRORS * variance;
}

static bool exceeds(uint64_t change, double percent, uint64_t base)
{
	return (double)change * 100 > percent * (double)base;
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
	if (exceeds(qp_distance(old->calls, pair->new.sums.calls), percent, old->calls))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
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
	return diff->options.has_gate && pair->old.row && new_ns > old_ns &&
	       is_measurable(diff, pair, new_ns - old_ns) &&
	       exceeds(new_ns - old_ns, diff->options.fail_above_percent, old_ns);
}

static int compare_changes(gconstpointer left, gconstpointer right, gpointer metric)
{
	uint64_t a = change_in(metric, *(const struct qp_diff_pair *const *)left);
	uint64_t b = change_in(metric, *(const struct qp_diff_pair *const *)right);
	return qp_larger_first(a, b);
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

void qp_diff_init(struct qp_diff *diff, const struct qp_profile *old, const struct qp_profile *new,
		  const struct qp_diff_options *options)
{
	*diff = (struct qp_diff){ old, new, *options, .pairs = qp_diff_match(old, new) };
	find_dropped(diff);
	if (!options->has_min_change)
		diff->options.min_change_ns = default_min_change(old);
	QP_FOR_EACH(struct qp_diff_pair, pair, diff->pairs) {
		pair->fails = !pair->is_dropped && fails(diff, pair);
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
	if (metric->state >= 0 && !(knows_states(diff->old) && knows_states(diff->new)))
		return qp_fail(error,
			       "a trace with no scheduler events has no %s time to judge: record "
			       "both with a scheduler source, or use --metric total",
			       metric->name);
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs)
		if (pair->old.row && pair->new.row)
			return true;
	return qp_fail(error, "the traces have no function in common, so --fail-above has nothing "
			      "to judge: compare recordings of one program, with its symbols");
}
