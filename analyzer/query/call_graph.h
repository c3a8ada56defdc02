/* Figures for each pair of caller and callee. Recursion counts its time at the outermost call. */
#pragma once
#include "analyzer/query/call_sums.h"

struct qp_arc {
	struct qp_call_sums sums;
	struct qp_function *caller; /* NULL: not recorded */
	struct qp_function *callee;
};

/* Gathers one model's: a GHashTable of struct qp_arc, which the caller destroys. */
void *qp_arcs_observe(struct qp_model *model);

/* Merges an array of such sets. The arcs then name the functions of the profile's rows. */
GPtrArray *qp_arcs_merge(const struct qp_profile *profile, const GPtrArray *sets);
