/* Time, split by what the thread was doing. The parts always make up the wall time. */
#pragma once
#include <stdint.h>

enum qp_state {
	QP_RUNNING,
	QP_READY,
	QP_BLOCKED,
	QP_UNKNOWN
};
#define QP_STATE_COUNT 4

struct qp_times {
	uint64_t ns[QP_STATE_COUNT];
};

static inline const char *qp_state_name(enum qp_state state)
{
	static const char *const names[] = { "running", "ready", "blocked", "unknown" };
	return names[state];
}

static inline uint64_t qp_times_wall(const struct qp_times *times)
{
	return times->ns[QP_RUNNING] + times->ns[QP_READY] + times->ns[QP_BLOCKED] +
	       times->ns[QP_UNKNOWN];
}

static inline void qp_times_add(struct qp_times *sum, const struct qp_times *more)
{
	for (int state = 0; state < QP_STATE_COUNT; state++)
		sum->ns[state] += more->ns[state];
}

/* What `later` has beyond `earlier`, in each state; never negative. */
static inline struct qp_times qp_times_since(const struct qp_times *later,
					     const struct qp_times *earlier)
{
	struct qp_times difference = { 0 };
	for (int state = 0; state < QP_STATE_COUNT; state++)
		if (later->ns[state] > earlier->ns[state])
			difference.ns[state] = later->ns[state] - earlier->ns[state];
	return difference;
}
