/* Stacks that were sampled. The figures that come of them are estimates. */
#pragma once
#include "analyzer/model/functions.h"

enum qp_sample_kind {
	QP_SAMPLE_RUNNING, /* a tick of a timer of CPU time */
	QP_SAMPLE_WAITING, /* where the thread left its CPU, or was found asleep */
	QP_SAMPLE_ENTRY,   /* no estimate: a call of the innermost function, with its backtrace */
};

struct qp_sample_frame {
	struct qp_function *function;
	uint64_t offset; /* as the function's: within the instruction that runs or that calls */
};

struct qp_sample {
	enum qp_sample_kind kind;
	/* The model's. */
	uint64_t time_ns;
	bool counted;          /* it was taken inside the selection */
	struct qp_times times; /* the time that it stands for */
	struct qp_self_part *part;
	/* In a program with sites: the recorded calls that it fell in, if stacks are wanted. */
	const struct qp_stack *within;
	uint32_t first_unrecorded; /* of the frames; the one before it is a recorded call's */

	uint32_t depth;
	struct qp_sample_frame frames[]; /* outermost first */
};

/* Free it with g_free(). */
static inline struct qp_sample *qp_sample_create(enum qp_sample_kind kind, uint32_t depth)
{
	struct qp_sample *sample = g_malloc0(sizeof(*sample) + depth * sizeof(sample->frames[0]));
	sample->kind = kind;
	sample->depth = depth;
	return sample;
}

/* What samples show of the self time of a function whose calls are recorded. */
struct qp_self_part {
	struct qp_function *function;
	struct qp_function *callee; /* one that is not recorded; NULL for the function's own code */
	uint64_t samples;
	struct qp_times times;
};
