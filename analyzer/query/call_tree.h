/* Figures for each distinct call stack. */
#pragma once
#include "analyzer/query/call_sums.h"

/* Gathers them from one model. */
void *qp_stack_sums_observe(struct qp_model *model);
void qp_stack_sums_destroy(void *stack_sums);

struct qp_tree_node {
	struct qp_call_sums sums;
	const struct qp_row *row;
	struct qp_tree_node *parent; /* NULL at the top */
	uint32_t depth;              /* from 0 */
	GPtrArray *children;         /* or NULL */
};

/*
 * Merges an array of those into nodes, which the returned array owns. A node comes before
 * its children, and siblings are in the given order, or by total time if it is NULL.
 */
GPtrArray *qp_call_tree_build(const struct qp_profile *profile, const GPtrArray *stack_sums,
			      GCompareDataFunc order, void *order_data);
