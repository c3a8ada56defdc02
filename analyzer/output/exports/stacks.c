#include "analyzer/output/exports/stacks.h"

#define LAST_LEVEL (QP_MAX_EXPORTED_DEPTH - 1)

struct listing {
	void (*visit)(void *data, const struct qp_listed_stack *stack);
	void *data;
	const struct qp_row *frames[QP_MAX_EXPORTED_DEPTH];
	/* What lies below the present frames from the last level on, by function. */
	GHashTable *deep;
	GPtrArray *deep_rows;
};

/* Callees come after their caller, so going backwards hands time up through every level. */
static void prune(GPtrArray *nodes, uint64_t min_ns)
{
	g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
	for (guint i = nodes->len; min_ns && i--;) {
		struct qp_tree_node *node = nodes->pdata[i];
		if (g_hash_table_contains(needed, node) ||
		    qp_times_wall(&node->sums.total) >= min_ns) {
			g_hash_table_add(needed, node->parent);
			continue;
		}
		if (node->parent)
			qp_times_add(&node->parent->sums.self, &node->sums.self);
		node->row = NULL;
	}
}

static void list(struct listing *listing, uint32_t level, const struct qp_row *row,
		 const struct qp_call_sums *sums)
{
	listing->frames[level] = row;
	listing->visit(listing->data, &(struct qp_listed_stack){ listing->frames, level + 1,
								 sums->calls, sums->self });
}

static void add_deep(struct listing *listing, const struct qp_tree_node *node)
{
	struct qp_call_sums *sums = g_hash_table_lookup(listing->deep, node->row);
	if (!sums) {
		sums = g_new0(struct qp_call_sums, 1);
		g_hash_table_insert(listing->deep, (gpointer)node->row, sums);
		g_ptr_array_add(listing->deep_rows, (gpointer)node->row);
	}
	qp_call_sums_merge(sums, &node->sums);
}

static void list_deep(struct listing *listing)
{
	QP_FOR_EACH(const struct qp_row, row, listing->deep_rows) {
		list(listing, LAST_LEVEL, row, g_hash_table_lookup(listing->deep, row));
		g_hash_table_remove(listing->deep, row);
	}
	g_ptr_array_set_size(listing->deep_rows, 0);
}

void qp_listed_stacks_visit(const struct qp_export_job *job, const struct qp_profile *profile,
			    const GPtrArray *sums,
			    void (*visit)(void *data, const struct qp_listed_stack *stack),
			    void *data)
{
	g_autoptr(GPtrArray) nodes = qp_call_tree_build(profile, sums, NULL, NULL);
	g_autoptr(GHashTable) deep = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) deep_rows = g_ptr_array_new();
	struct listing listing = { visit, data, .deep = deep, .deep_rows = deep_rows };
	bool was_shortened = false;
	prune(nodes, job->min_duration_ns);
	QP_FOR_EACH(const struct qp_tree_node, node, nodes) {
		if (!node->row)
			continue;
		was_shortened |= node->depth > LAST_LEVEL;
		if (node->depth >= LAST_LEVEL) {
			add_deep(&listing, node);
		} else {
			list_deep(&listing);
			list(&listing, node->depth, node->row, &node->sums);
		}
	}
	list_deep(&listing);
	if (was_shortened)
		qp_warn("stacks deeper than %d keep only their outermost frames and the innermost",
			QP_MAX_EXPORTED_DEPTH);
}
