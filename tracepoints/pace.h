/*
 * Tells, as each call of a periodic function begins, whether it is late: the trigger --late, in the
 * hooks and for probes. It learns the period as the median of the latest intervals. It allocates
 * nothing and calls nothing. `qprof periods` sees both sides of a cycle, and is more exact.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define QP_PACE_INTERVALS 32
/* It judges once it has this many, and finds the median anew after as many more. */
#define QP_PACE_LEAST_INTERVALS 8

/* All zeroes is a function that has not been called. */
struct qp_pace {
	uint64_t last_ns; /* set it to 0 if calls may have gone unseen */
	uint64_t period_ns, behind_ns;
	uint64_t count, intervals[QP_PACE_INTERVALS];
};

static inline void qp_pace_learn(struct qp_pace *pace, uint64_t interval_ns)
{
	pace->intervals[pace->count++ % QP_PACE_INTERVALS] = interval_ns;
	if (pace->count % QP_PACE_LEAST_INTERVALS)
		return;
	unsigned count =
		pace->count < QP_PACE_INTERVALS ? (unsigned)pace->count : QP_PACE_INTERVALS;
	pace->period_ns = UINT64_MAX;
	for (unsigned i = 0; i < count; i++) {
		unsigned no_longer = 0;
		for (unsigned j = 0; j < count; j++)
			no_longer += pace->intervals[j] <= pace->intervals[i];
		if (no_longer > count / 2 && pace->intervals[i] < pace->period_ns)
			pace->period_ns = pace->intervals[i];
	}
}

/* Overruns in a row add up. The cycles that catch up after a late one are not reported again. */
static inline bool qp_pace_is_late(struct qp_pace *pace, uint64_t now_ns, uint64_t limit_ns)
{
	uint64_t last_ns = pace->last_ns, period_ns = pace->period_ns, before_ns = pace->behind_ns;
	pace->last_ns = now_ns;
	pace->behind_ns = 0;
	if (!last_ns || now_ns < last_ns)
		return false;
	uint64_t interval_ns = now_ns - last_ns;
	uint64_t tolerance_ns = period_ns / 32 < limit_ns / 4 ? period_ns / 32 : limit_ns / 4;
	if (before_ns && interval_ns + tolerance_ns < period_ns) {
		uint64_t gained_ns = period_ns - interval_ns;
		pace->behind_ns = before_ns > gained_ns ? before_ns - gained_ns : 0;
		return false;
	}
	qp_pace_learn(pace, interval_ns);
	if (!period_ns || interval_ns <= period_ns + tolerance_ns)
		return false;
	uint64_t lost_ns = interval_ns - period_ns;
	pace->behind_ns = before_ns + lost_ns;
	if (before_ns <= limit_ns)
		return pace->behind_ns > limit_ns;
	/* A loop that skips ticks takes up to a period more to find the next. */
	return lost_ns > limit_ns && lost_ns > period_ns;
}
