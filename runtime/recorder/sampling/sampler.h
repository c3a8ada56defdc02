/* The source behind --sample: stacks on a CPU timer, and wherever a thread leaves its CPU. */
#pragma once
#include "runtime/recorder/source.h"

struct qp_sampler_options {
	uint32_t hz;
	uint32_t stack_bytes; /* a multiple of 8 */
};

bool qp_sampler_check(const struct qp_source_target *target, GError **error);
struct qp_source *qp_sampler_create(const struct qp_sampler_options *options,
				    const struct qp_source_target *target, GError **error);
