/*
 * A function as periodic work: its period, its jitter, and how late each cycle began. Each thread
 * has a grid of its own, unless the threads take turns at one.
 */
#pragma once
#include "analyzer/query/cycles.h"

struct qp_periods_question {
	const struct qp_row *row;
	uint64_t period_ns;   /* 0: find it */
	uint64_t deadline_ns; /* from when a cycle is due to its end; 0: the period */
};

/* The intervals from start to start that are off the period by less than this, and no less than in
 * the bucket before. */
struct qp_jitter_bucket {
	uint64_t under_ns;
	uint64_t shorter, longer;
};

/* It points into the store's models. Start it as all zeroes. */
struct qp_periods {
	const struct qp_profile *profile;
	const struct qp_row *row;
	uint64_t period_ns, deadline_ns;
	uint64_t found_period_ns; /* also if one was given; 0 if the starts show none */
	/* The calls hold their own wait and no deadline was given, so it applies to their starts.
	 */
	bool deadline_is_for_start;

	GArray *cycles; /* of struct qp_cycle, in order of time */
	uint64_t misses, skipped;
	struct qp_durations jitter, lateness, response; /* the last is from due to end */
	GArray *histogram; /* of struct qp_jitter_bucket, from the least that has any */

	guint threads;       /* that the cycles ran on */
	guint other_threads; /* that call the function at another period, or at none */
	uint64_t gaps;       /* in the recording, over which nothing was measured */
};

/* Fails, with the reason, if the function is not periodic or has too few calls. */
bool qp_periods_ask(const struct qp_store *store, const struct qp_periods_question *question,
		    struct qp_periods *periods, GError **error);
void qp_periods_clear(struct qp_periods *periods);
typedef struct qp_periods qp_periods;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_periods, qp_periods_clear)

/* Of struct qp_cycle, the latest first. The caller unrefs it. */
GPtrArray *qp_periods_by_lateness(const struct qp_periods *periods);

/* From when the cycle was due until it began. */
static inline struct qp_interval qp_cycle_delay(const struct qp_cycle *cycle)
{
	return (struct qp_interval){ cycle->during.begin_ns - cycle->late_ns,
				     cycle->during.begin_ns };
}

static inline uint64_t qp_cycle_response_ns(const struct qp_cycle *cycle)
{
	return cycle->late_ns + qp_interval_length(cycle->during);
}
