/* The distinct call stacks of a profile, for the formats that list each in full. */
#pragma once
#include "analyzer/output/exports/format.h"
#include "analyzer/query/call_tree.h"

/* A deeper stack keeps this many frames: its outermost ones, and its innermost. */
#define QP_MAX_EXPORTED_DEPTH 1024

struct qp_listed_stack {
	const struct qp_row *const *frames; /* outermost first */
	uint32_t depth;
	uint64_t calls;
	struct qp_times self;
};

/* A stack whose calls together took less than the job's minimum counts as its caller's own time. */
void qp_listed_stacks_visit(const struct qp_export_job *job, const struct qp_profile *profile,
			    const GPtrArray *sums,
			    void (*visit)(void *data, const struct qp_listed_stack *stack),
			    void *data);
