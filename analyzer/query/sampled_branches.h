/*
 * Splits the self time in a call tree among the functions that have no calls of their own: the
 * dropped, the inlined and those without sites. Only the split is an estimate; the sums stay exact.
 */
#pragma once
#include "analyzer/query/tree_builder.h"

/* The samples that fell in the self time of one recorded stack. */
struct qp_sampled_branches;

/* Makes `*branches` if it is NULL. The sample has a `within`. */
void qp_sampled_branches_add(struct qp_sampled_branches **branches, const struct qp_sample *sample);
void qp_sampled_branches_destroy(struct qp_sampled_branches *branches); /* accepts NULL */

/* Moves parts of `self`, which that stack has added to the node, to nodes below it. */
void qp_sampled_branches_grow(const struct qp_sampled_branches *branches,
			      struct qp_tree_builder *builder, struct qp_tree_node *node,
			      const struct qp_times *self);
