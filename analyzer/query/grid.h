/*
 * Fits a grid to the start times of a loop, and says when each cycle was due. It knows nothing of
 * traces. No cycle starts before it is due.
 *
 * Take each start less the periods that have passed. A delay that the loop catches up is a hill in
 * that series, while a skipped cycle, or a loop that sleeps for a fixed time, leaves a step. The
 * grid is the series with its hills cut off, and a cycle is due one period after the one before.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct qp_grid_point {
	uint64_t begin_ns;
	bool follows_gap; /* the starts just before it are not known; true of the first */

	uint64_t late_ns;
	uint64_t skipped; /* cycles of the grid that were left out for it */
};

struct qp_rhythm {
	uint64_t period_ns;
	size_t intervals, regular; /* from start to start: all, and those near the period */
	bool keeps_count; /* starts that lie far apart have as many cycles between them as periods
			   */
	uint64_t span_ns; /* of the intervals, but for the longest hundredth */
};

/* The period is 0 if there is no interval. */
struct qp_rhythm qp_grid_find_rhythm(const struct qp_grid_point *points, size_t count);
bool qp_rhythm_is_periodic(const struct qp_rhythm *rhythm);

/* The grid follows a period that drifts. If `is_given`, a longer one counts as lateness. */
void qp_grid_fit(struct qp_grid_point *points, size_t count, uint64_t period_ns, bool is_given);
