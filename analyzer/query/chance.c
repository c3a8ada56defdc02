#include "analyzer/query/chance.h"

#include <math.h>

#include "common/duration.h"
#include "common/numbers.h"

#define FALSE_ALARM_RATE 0.01
enum {
	PARTS = QP_SLICES / 2
};
/* Parts may differ by this many times the variance that single calls explain, and still be alike.
 */
#define ALIKE_PARTS 2
/* Fewer calls do not show their spread. Their time is taken to come in random pieces this long. */
#define FEW_CALLS 8
#define HICCUP_NS (100 * QP_US)
/* No spread excuses a time that more than doubles, and grows by this much over all calls. */
#define EVIDENT_NS (100 * QP_MS)
#define BASELINE_DEVIATIONS 3

static double square(double value)
{
	return value * value;
}

double qp_chance_standard_errors(unsigned functions)
{
	double low = 0;
	for (double high = 10; high - low > 0.01;) {
		double middle = (low + high) / 2;
		*(erfc(middle / M_SQRT2) / 2 * MAX(functions, 1) > FALSE_ALARM_RATE ? &low
										    : &high) =
			middle;
	}
	return low;
}

/* From the calls that rank `errors` standard errors above it, or below it if that is negative. */
static double percentile_variance(const struct qp_durations *durations, unsigned percentile,
				  double errors)
{
	double calls = (double)qp_durations_timed(durations);
	double share = percentile / 100.0;
	double rank = ceil(calls * share) + errors * sqrt(calls * share * (1 - share));
	uint64_t bound_ns = qp_durations_at_rank(durations, (uint64_t)fmax(1, round(rank)));
	return square(
		(double)qp_distance(bound_ns, qp_durations_percentile(durations, percentile)) /
		errors);
}

/* Of the metric, if the calls were independent of each other. */
static double variance_of(const struct qp_diff_options *options, const struct qp_diff_side *side,
			  double errors)
{
	const struct qp_diff_metric *metric = options->metric;
	const struct qp_spread *spread = side->spread;
	if (metric->percentile)
		return percentile_variance(&side->durations, metric->percentile, errors);
	double ns = (double)qp_diff_measure(metric, side);
	double calls = spread ? (double)spread->calls : 0;
	double variance = 0;
	if (spread && calls > 1 && spread->sum > 0) {
		double relative = calls * spread->sum_of_squares / square(spread->sum) - 1;
		variance = square(ns) * fmax(0, relative) / (calls - 1);
	}
	if (calls < FEW_CALLS && !options->has_min_change && !side->sampling_variance)
		variance += ns * HICCUP_NS;
	return variance;
}

/* The metric in each part of the recording, as a multiple of its mean. False if it cannot say. */
static bool measure_parts(const struct qp_diff_metric *metric, const struct qp_spread *spread,
			  double *parts)
{
	if (!spread || spread->full_slices < PARTS ||
	    (metric->percentile && spread->slice_calls < metric->least_calls))
		return false;
	double sum = 0;
	for (unsigned i = 0; i < PARTS; i++) {
		unsigned first = i * spread->full_slices / PARTS;
		unsigned end = (i + 1) * spread->full_slices / PARTS;
		parts[i] = 0;
		for (const struct qp_slice *slice = spread->slices + first;
		     slice < spread->slices + end; slice++)
			parts[i] += metric->percentile
					    ? (double)qp_durations_percentile(&slice->durations,
									      metric->percentile)
					    : (double)slice->sum_ns / (double)slice->calls;
		sum += parts[i] /= end - first;
	}
	for (unsigned i = 0; sum > 0 && i < PARTS; i++)
		parts[i] *= PARTS / sum;
	return sum > 0;
}

/*
 * A machine is faster at some times than at others, and a whole recording can fall into one such
 * time, so this does not shrink with more calls. Phases of the workload that both share cancel.
 */
static double wander_variance(const struct qp_diff_metric *metric, const struct qp_diff_pair *pair,
			      double explained)
{
	double old[PARTS], new[PARTS];
	if (!measure_parts(metric, pair->old.spread, old) ||
	    !measure_parts(metric, pair->new.spread, new))
		return 0;
	double variance = 0;
	for (unsigned i = 0; i < PARTS; i++)
		variance += square(new[i] - old[i]) / (PARTS - 1);
	variance *= square((double)qp_diff_measure(metric, &pair->old));
	return fmax(0, variance - ALIKE_PARTS * PARTS * explained);
}

/* A timer or a poll may run a few more times in one recording than in the next. */
static double time_of_stray_calls(const struct qp_diff_metric *metric,
				  const struct qp_diff_pair *pair)
{
	double old = (double)pair->old.sums.calls;
	double more = (double)qp_distance(pair->new.sums.calls, pair->old.sums.calls);
	if (metric->least_calls || old < FEW_CALLS)
		return 0;
	return (double)qp_diff_measure(metric, &pair->old) / old * fmin(more, sqrt(old));
}

uint64_t qp_chance_ns(const struct qp_diff_options *options, const struct qp_diff_pair *pair,
		      double standard_errors)
{
	const struct qp_diff_metric *metric = options->metric;
	uint64_t old_ns = qp_diff_measure(metric, &pair->old);
	/* The spread is itself an estimate; this widens the bound nearly as Student's t does. */
	double calls = fmax(FEW_CALLS, (double)MIN(pair->old.sums.calls, pair->new.sums.calls));
	double errors = standard_errors * (1 + (square(standard_errors) + 1) / (8 * calls));
	double towards_new = qp_diff_measure(metric, &pair->new) > old_ns ? errors : -errors;
	double variance = variance_of(options, &pair->old, towards_new) +
			  variance_of(options, &pair->new, -towards_new);
	variance += wander_variance(metric, pair, variance);
	double ns = errors * sqrt(variance) + time_of_stray_calls(metric, pair);
	double evident_ns = (double)EVIDENT_NS / (metric->least_calls ? calls : 1);
	if (!metric->percentile)
		ns = fmin(ns, fmax((double)old_ns, evident_ns));
	return (uint64_t)hypot(ns, BASELINE_DEVIATIONS * pair->baseline_deviation_ns);
}
