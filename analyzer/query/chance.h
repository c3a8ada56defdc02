/*
 * How far a function's time may differ between two recordings of the same code. docs/diff.md lists
 * the parts; they are independent, so their variances add up.
 */
#pragma once
#include "analyzer/query/diff.h"

/* The standard errors past which one of this many unchanged functions lands once in 100 runs. */
double qp_chance_standard_errors(unsigned functions);

/* In the metric's nanoseconds. The pair has both sides. */
uint64_t qp_chance_ns(const struct qp_diff_options *options, const struct qp_diff_pair *pair,
		      double standard_errors);
