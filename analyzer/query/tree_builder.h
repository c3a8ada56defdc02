/* The nodes of a call tree while it is being built. */
#pragma once
#include "analyzer/query/call_tree.h"

struct qp_tree_builder {
	const struct qp_profile *profile;
	GHashTable *nodes; /* NULL until there is one */
	GPtrArray *tops;
};

/* Finds the node or makes it. `parent` is NULL at the top. */
struct qp_tree_node *qp_tree_builder_child(struct qp_tree_builder *builder,
					   struct qp_tree_node *parent, const struct qp_row *row);
