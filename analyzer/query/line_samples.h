/* Samples, summed for each source line of a function. */
#pragma once
#include "analyzer/store/profile.h"

struct qp_line_samples {
	const char *file; /* NULL without debug information: the line is then one instruction */
	uint32_t line;
	uint64_t offset; /* of its first sampled instruction */
	uint64_t samples, self_samples;
	struct qp_times total, self;
};

/* Gathers one model's samples by instruction, in a GHashTable that the caller destroys. */
void *qp_line_samples_observe(struct qp_model *model);

/* Of struct qp_line_samples, by file and line, from an array of such tables. */
GArray *qp_line_samples_of(const struct qp_profile *profile, const GPtrArray *tables,
			   const struct qp_function *function);
