/*
 * How the calls of each function vary, from call to call and over the length of a recording, in
 * bounded memory. The gate of `diff` judges by it how large a change chance can explain.
 */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/model/observer.h"

/* What `diff` sorts and judges by. */
struct qp_diff_metric {
	const char *name;
	bool is_self;
	int state; /* an enum qp_state, or -1 for all of them */
	/* If not 0, it is a time per call, which means nothing with fewer calls. */
	unsigned least_calls;
	unsigned percentile; /* 0: the sum, or the mean */
};

/* The calls are split, in order, into at least half this many slices of equal counts. */
#define QP_SLICES 16

struct qp_spread {
	uint64_t calls;
	double sum, sum_of_squares; /* of the metric's time in each call */
	uint64_t slice_calls;
	unsigned full_slices;
	struct qp_slice {
		uint64_t calls, sum_ns;
		struct qp_durations durations; /* for a percentile only */
	} *slices;                             /* the full ones, and one more */
};

struct qp_spreads;

struct qp_spreads *qp_spreads_create(const struct qp_diff_metric *metric);
void qp_spreads_destroy(struct qp_spreads *spreads); /* accepts NULL */
/* A qp_prepare_model, whose data is the spreads. */
void qp_spreads_prepare(void *spreads, struct qp_model *model);
/* NULL if the function has no complete call, or `spreads` is NULL. */
const struct qp_spread *qp_spreads_find(const struct qp_spreads *spreads,
					const struct qp_function *function);
