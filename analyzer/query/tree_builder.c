#include "analyzer/query/tree_builder.h"

static guint hash_node(gconstpointer key)
{
	const struct qp_tree_node *node = key;
	return g_direct_hash(node->parent) * 31 + node->row->index;
}

static gboolean is_same_node(gconstpointer left, gconstpointer right)
{
	const struct qp_tree_node *a = left;
	const struct qp_tree_node *b = right;
	return a->parent == b->parent && a->row == b->row;
}

struct qp_tree_node *qp_tree_builder_child(struct qp_tree_builder *builder,
					   struct qp_tree_node *parent, const struct qp_row *row)
{
	struct qp_tree_node wanted = { .row = row, .parent = parent };
	if (!builder->nodes)
		builder->nodes = g_hash_table_new(hash_node, is_same_node);
	struct qp_tree_node *node = g_hash_table_lookup(builder->nodes, &wanted);
	if (node)
		return node;
	node = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(builder->nodes, node);
	if (parent) {
		node->depth = parent->depth + 1;
		if (!parent->children)
			parent->children = g_ptr_array_new();
	}
	g_ptr_array_add(parent ? parent->children : builder->tops, node);
	return node;
}
