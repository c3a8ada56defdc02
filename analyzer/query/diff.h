/* A profile against one or more baselines, function by function. They may come from different
 * builds. */
#pragma once
#include "analyzer/query/call_sums.h"
#include "analyzer/query/spread.h"

#define QP_DEFAULT_NOISE_PERCENT 5

/* A function in one profile. Copies that only their addresses tell apart are summed. */
struct qp_diff_side {
	const struct qp_row *row; /* the first copy; NULL if the function is not in this profile */
	unsigned copies;
	struct qp_call_sums sums;
	double sampling_variance;       /* of its time, in ns squared; 0 if that was measured */
	struct qp_durations durations;  /* owned */
	const struct qp_spread *spread; /* of the first copy, or NULL */
};

struct qp_diff_pair {
	struct qp_diff_side old, new;
	char *name, *label;
	/* With several baselines, `old` is the median one, and this is their standard deviation. */
	double baseline_deviation_ns;
	uint64_t chance_ns; /* the change of the metric that chance can explain */
	bool is_judged;     /* both sides have it, with enough calls for the metric */
	bool is_noise, fails;
	bool is_dropped; /* by the overhead budget of one recording, so it cannot be compared */
};

/* Of struct qp_diff_pair, not yet judged. The caller unrefs it. */
GPtrArray *qp_diff_match(const struct qp_profile *old, const struct qp_profile *new);

const struct qp_diff_metric *qp_diff_metric_find(const char *name, GError **error);
uint64_t qp_diff_measure(const struct qp_diff_metric *metric, const struct qp_diff_side *side);

struct qp_diff_options {
	const struct qp_diff_metric *metric;
	double noise_percent;
	bool has_min_change, has_gate;
	uint64_t min_change_ns;
	double fail_above_percent;
};

struct qp_diff_trace {
	const struct qp_profile *profile;
	const struct qp_spreads *spreads; /* of the metric; NULL will do if there is no gate */
};

struct qp_diff {
	const struct qp_diff_trace *baselines;
	unsigned baseline_count;
	const struct qp_profile *old, *new; /* the first baseline's, and the last trace's */
	struct qp_diff_options options;     /* min_change_ns is always set */
	GPtrArray *pairs;                   /* the largest change first */
	/* The self time of functions that only one recording dropped: there it is their callers'.
	 */
	uint64_t moved_ns;
};

/* The last of the traces is the new one. It borrows them. */
void qp_diff_init(struct qp_diff *diff, const struct qp_diff_trace *traces, unsigned count,
		  const struct qp_diff_options *options);
void qp_diff_deinit(struct qp_diff *diff); /* accepts all zeroes */
typedef struct qp_diff qp_diff;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_diff, qp_diff_deinit)

/* The metric's growth. False if it was 0 before. */
bool qp_diff_percent(const struct qp_diff *diff, const struct qp_diff_pair *pair, double *percent);

/* Fails if the profiles have nothing that the gate could judge. */
bool qp_diff_check_comparable(const struct qp_diff *diff, GError **error);
