#include "analyzer/query/grid.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "common/numbers.h"

/* An interval within one such part of the period is regular. */
#define REGULAR_PARTS 5
#define LEAST_REGULAR 4
#define COUNTED_CYCLES 16
/* The period is measured anew over about this many cycles, and may drift by one such part. */
#define WINDOW 128
#define DRIFT_PARTS 20
/* Beyond that, each cycle may move the grid by these parts of the period and of the usual jitter.
 */
#define SLIP_OF_PERIOD 4000
#define SLIP_OF_JITTER 8
/* If jitter adds up over this many cycles, no timer holds the grid, and all of it may. */
#define STRIDE 8
/* A step that falls this much of a period short of a whole cycle still skips it. */
#define SKIP_TOLERANCE 0.1

static int compare_values(const void *left, const void *right)
{
	return qp_smaller_first(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Sorts the values. */
static uint64_t median_of(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_values);
	return values[count / 2];
}

static uint64_t interval_before(const struct qp_grid_point *point)
{
	return point->begin_ns - point[-1].begin_ns;
}

static bool is_regular(uint64_t interval_ns, uint64_t period_ns)
{
	return qp_distance(interval_ns, period_ns) <= period_ns / REGULAR_PARTS;
}

/*
 * The middle of the largest cluster, by its count times its time. The count alone would choose the
 * bursts in which a loop catches up, and the time alone one long stall.
 */
static uint64_t find_cluster(const uint64_t *sorted, size_t count)
{
	uint64_t best_ns = 0;
	double best_weight = 0;
	for (size_t low = 0, high = 0; low < count; low++) {
		while (high < count &&
		       sorted[high] - sorted[low] <= 2 * sorted[low] / REGULAR_PARTS)
			high++;
		uint64_t middle_ns = sorted[(low + high) / 2];
		double weight = (double)(high - low) * (double)(high - low) * (double)middle_ns;
		if (weight > best_weight) {
			best_weight = weight;
			best_ns = middle_ns;
		}
	}
	return best_ns;
}

/* Jitter cancels over many cycles in a row, so these give a better period than any one interval. */
static uint64_t refine(const struct qp_grid_point *points, size_t count, uint64_t period_ns,
		       uint64_t *scratch)
{
	for (size_t length = 16; length >= 4; length /= 2) {
		size_t found = 0;
		for (size_t i = 1, streak = 0; i < count; i++) {
			bool goes_on = !points[i].follows_gap &&
				       is_regular(interval_before(&points[i]), period_ns);
			streak = goes_on ? streak + 1 : 0;
			if (streak >= length)
				scratch[found++] = points[i].begin_ns - points[i - length].begin_ns;
		}
		if (found > count / 4)
			return (median_of(scratch, found) + length / 2) / length;
	}
	/* With few regular streaks, the long intervals and the short ones after them cancel. */
	size_t found = 0;
	for (size_t i = COUNTED_CYCLES; i < count; i++)
		scratch[found++] = points[i].begin_ns - points[i - COUNTED_CYCLES].begin_ns;
	uint64_t mean_ns = found ? median_of(scratch, found) / COUNTED_CYCLES : 0;
	return is_regular(mean_ns, period_ns) ? mean_ns : period_ns;
}

/* A timer does this however ragged the single starts are, and random arrivals do not. */
static bool keeps_count(const struct qp_grid_point *points, size_t count, uint64_t period_ns)
{
	size_t kept = 0;
	for (size_t i = COUNTED_CYCLES; i < count; i++)
		kept += qp_distance(points[i].begin_ns - points[i - COUNTED_CYCLES].begin_ns,
				    COUNTED_CYCLES * period_ns) < period_ns / 2;
	return kept > COUNTED_CYCLES && 2 * kept > count - COUNTED_CYCLES;
}

struct qp_rhythm qp_grid_find_rhythm(const struct qp_grid_point *points, size_t count)
{
	struct qp_rhythm rhythm = { 0 };
	g_autofree uint64_t *intervals = g_new(uint64_t, count + 1);
	for (size_t i = 1; i < count; i++)
		if (!points[i].follows_gap)
			intervals[rhythm.intervals++] = interval_before(&points[i]);
	qsort(intervals, rhythm.intervals, sizeof(*intervals), compare_values);
	uint64_t rough_ns = find_cluster(intervals, rhythm.intervals);
	for (size_t i = 0; rough_ns && i < rhythm.intervals; i++)
		rhythm.regular += is_regular(intervals[i], rough_ns);
	for (size_t i = 0; i < rhythm.intervals * 99 / 100; i++)
		rhythm.span_ns += intervals[i];
	rhythm.period_ns = rough_ns ? refine(points, count, rough_ns, intervals) : 0;
	rhythm.keeps_count = keeps_count(points, count, rhythm.period_ns);
	return rhythm;
}

/* Requests that come in bursts have many equal intervals too, but those fill little of the time. */
bool qp_rhythm_is_periodic(const struct qp_rhythm *rhythm)
{
	if (rhythm->keeps_count)
		return true;
	return rhythm->regular >= LEAST_REGULAR && 2 * rhythm->regular >= rhythm->intervals &&
	       3 * rhythm->regular * rhythm->period_ns >= rhythm->span_ns;
}

/* One start of a run that has no gap. */
struct level {
	double excess_ns;  /* the start, less the periods since the first */
	double slip_ns;    /* how far the grid may move between the start before and this one */
	double grid_ns;    /* the excess that is no lateness */
	double rejoins_ns; /* the part of the next step that is a wait for a tick */
};

/* On a timer's grid, starts that lie far apart are no further off the period than neighbours. */
static bool jitter_adds_up(const struct qp_grid_point *points, size_t count, uint64_t period_ns,
			   uint64_t jitter_ns)
{
	uint64_t offs[2 * WINDOW];
	if (count <= 2 * STRIDE || jitter_ns >= period_ns / DRIFT_PARTS)
		return false;
	for (size_t i = STRIDE; i < count; i++)
		offs[i - STRIDE] = qp_distance(points[i].begin_ns - points[i - STRIDE].begin_ns,
					       STRIDE * period_ns);
	return 2 * median_of(offs, count - STRIDE) > 3 * jitter_ns;
}

/* Fills in the levels after the first, which is that of the window before. */
static void measure_window(const struct qp_grid_point *points, size_t count, uint64_t period_ns,
			   bool is_given, struct level *levels)
{
	uint64_t own_ns = qp_grid_find_rhythm(points, count).period_ns;
	if (qp_distance(own_ns, period_ns) <= period_ns / DRIFT_PARTS &&
	    (!is_given || own_ns < period_ns))
		period_ns = own_ns;
	uint64_t jitters[2 * WINDOW];
	for (size_t i = 1; i < count; i++)
		jitters[i - 1] = qp_distance(interval_before(&points[i]), period_ns);
	uint64_t jitter_ns = MIN(median_of(jitters, count - 1), period_ns / DRIFT_PARTS);
	double slip_ns = (double)jitter_ns /
			 (jitter_adds_up(points, count, period_ns, jitter_ns) ? 1 : SLIP_OF_JITTER);
	for (size_t i = 1; i < count; i++) {
		levels[i].excess_ns = levels[i - 1].excess_ns +
				      (double)interval_before(&points[i]) - (double)period_ns;
		levels[i].slip_ns = fmax((double)period_ns / SLIP_OF_PERIOD, slip_ns);
	}
}

/* A run that ends while it catches up would have come down to where it was before the delay. */
static double final_level(const struct qp_grid_point *points, const struct level *levels,
			  size_t count, uint64_t period_ns)
{
	size_t last = count - 1;
	size_t delayed = last;
	while (delayed && interval_before(&points[delayed]) < period_ns - period_ns / REGULAR_PARTS)
		delayed--;
	return delayed && last - delayed > 1 ? levels[delayed - 1].excess_ns
					     : levels[last].excess_ns;
}

/* A start is on a hill only if the series is lower both before and after it. */
static void cut_hills(struct level *levels, size_t count, double final_ns)
{
	for (size_t i = 1; i < count; i++)
		levels[i].grid_ns =
			fmin(levels[i].excess_ns, levels[i - 1].grid_ns + levels[i].slip_ns);
	double later_ns = final_ns;
	for (size_t i = count; i--;) {
		later_ns = fmin(later_ns, levels[i].excess_ns);
		levels[i].grid_ns = fmax(levels[i].grid_ns, later_ns);
		later_ns += levels[i].slip_ns;
	}
}

/*
 * A late cycle that runs over the next tick skips that too. The two steps that this leaves are one,
 * of whole periods.
 */
static void join_steps(struct level *levels, size_t count, double period_ns)
{
	for (size_t i = 1; i + 1 < count; i++) {
		double first = (levels[i].grid_ns - levels[i - 1].grid_ns) / period_ns;
		double second = (levels[i + 1].grid_ns - levels[i].grid_ns) / period_ns;
		if (first > SKIP_TOLERANCE && second > SKIP_TOLERANCE &&
		    second < 1 - SKIP_TOLERANCE &&
		    fabs(first + second - round(first + second)) < SKIP_TOLERANCE / 2)
			levels[i].rejoins_ns = second * period_ns;
	}
}

static void fit_run(struct qp_grid_point *points, size_t count, uint64_t period_ns, bool is_given)
{
	g_autofree struct level *levels = g_new0(struct level, count);
	for (size_t first = 0, last; first + 1 < count; first = last) {
		last = count - first <= 2 * WINDOW ? count - 1 : first + WINDOW;
		measure_window(points + first, last - first + 1, period_ns, is_given,
			       levels + first);
	}
	cut_hills(levels, count, final_level(points, levels, count, period_ns));
	join_steps(levels, count, (double)period_ns);
	points->late_ns = points->skipped = 0;
	for (size_t i = 1; i < count; i++) {
		double step_ns = fmax(0, levels[i].grid_ns - levels[i - 1].grid_ns -
						 levels[i - 1].rejoins_ns);
		points[i].late_ns = (uint64_t)(levels[i].excess_ns - levels[i].grid_ns + step_ns);
		points[i].skipped =
			(uint64_t)((step_ns + levels[i].rejoins_ns) / (double)period_ns +
				   SKIP_TOLERANCE);
	}
}

void qp_grid_fit(struct qp_grid_point *points, size_t count, uint64_t period_ns, bool is_given)
{
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && !points[end].follows_gap;)
			end++;
		fit_run(points + first, end - first, period_ns, is_given);
	}
}
