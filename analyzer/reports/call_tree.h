/* Figures for each distinct call stack. */
#pragma once
#include "analyzer/reports/call_sums.h"

/* Gathers them from one model. */
struct qp_stack_sums;
struct qp_stack_sums *qp_stack_sums_observe(struct qp_model *model);
void qp_stack_sums_destroy(struct qp_stack_sums *sums);

struct qp_tree_node {
	const struct qp_row *row;
	struct qp_tree_node *parent; /* NULL at the top */
	uint32_t depth;              /* from 0 */
	struct qp_call_sums sums;
	GPtrArray *children; /* or NULL */
};

/*
 * Merges an array of qp_stack_sums into nodes, which the returned array owns. A node comes before
 * its children, and siblings are in the given order, or by total time if it is NULL.
 */
GPtrArray *qp_call_tree_build(const struct qp_profile *profile, const GPtrArray *stack_sums,
			      GCompareDataFunc order, void *order_data);
