#include "analyzer/query/call_tree.h"

#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

struct entry {
	const struct qp_stack *stack;
	struct qp_call_sums sums;
};

/* A model's sums are an array of entries, by the stack's index. */
static struct entry *entry_of(GArray *entries, const struct qp_stack *stack)
{
	qp_sparse_at(entries, stack->index);
	struct entry *all = &g_array_index(entries, struct entry, 0);
	for (const struct qp_stack *up = stack; up && !all[up->index].stack; up = up->caller)
		all[up->index].stack = up;
	return &all[stack->index];
}

static void on_folded(void *entries, const struct qp_call *call, uint64_t calls)
{
	qp_call_sums_add(&entry_of(entries, call->stack)->sums, call, calls,
			 call->unannounced ? QP_COUNT_AT_OUTERMOST : QP_COUNT_WHOLE);
}

static void on_call(void *data, const struct qp_call *call)
{
	on_folded(data, call, 1);
}

void *qp_stack_sums_observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .wants_stacks = true,
						     .on_call = on_call,
						     .on_folded = on_folded };
	GArray *entries = qp_sparse_create(sizeof(struct entry), NULL);
	qp_model_observe(model, &observer, entries);
	return entries;
}

void qp_stack_sums_destroy(void *stack_sums)
{
	g_array_unref(stack_sums);
}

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

static struct qp_tree_node *find_or_add(GHashTable *nodes, GPtrArray *tops,
					struct qp_tree_node wanted)
{
	struct qp_tree_node *node = g_hash_table_lookup(nodes, &wanted);
	if (node)
		return node;
	node = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(nodes, node);
	if (node->parent) {
		node->depth = node->parent->depth + 1;
		if (!node->parent->children)
			node->parent->children = g_ptr_array_new();
	}
	g_ptr_array_add(node->parent ? node->parent->children : tops, node);
	return node;
}

static void merge(const struct qp_profile *profile, const GArray *entries, GHashTable *nodes,
		  GPtrArray *tops)
{
	g_autofree struct qp_tree_node **by_index = g_new0(struct qp_tree_node *, entries->len);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		if (!entry->stack)
			continue;
		const struct qp_stack *caller = entry->stack->caller;
		struct qp_tree_node wanted = { .row = qp_profile_row_of(profile,
									entry->stack->function),
					       .parent = caller ? by_index[caller->index] : NULL };
		by_index[i] = wanted.row ? find_or_add(nodes, tops, wanted) : wanted.parent;
		if (wanted.row)
			qp_call_sums_merge(&by_index[i]->sums, &entry->sums);
	}
}

/* A function that is only in backtraces has no calls, so its total is that of its callees. */
static void sum_up_backtraces(GHashTable *nodes)
{
	g_autoptr(GList) all = g_hash_table_get_keys(nodes);
	for (const GList *item = all; item; item = item->next) {
		const struct qp_tree_node *node = item->data;
		if (qp_figures_are_estimated(node->row->figures))
			continue;
		for (struct qp_tree_node *up = node->parent;
		     up && qp_figures_are_empty(up->row->figures); up = up->parent)
			qp_times_add(&up->sums.total, &node->sums.total);
	}
}

static int by_total(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED)
{
	uint64_t a = qp_times_wall(&(*(const struct qp_tree_node *const *)left)->sums.total);
	uint64_t b = qp_times_wall(&(*(const struct qp_tree_node *const *)right)->sums.total);
	return qp_larger_first(a, b);
}

static void destroy_node(gpointer data)
{
	struct qp_tree_node *node = data;
	if (node->children)
		g_ptr_array_unref(node->children);
	g_free(node);
}

GPtrArray *qp_call_tree_build(const struct qp_profile *profile, const GPtrArray *stack_sums,
			      GCompareDataFunc order, void *order_data)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(hash_node, is_same_node);
	g_autoptr(GPtrArray) tops = g_ptr_array_new();
	QP_FOR_EACH(const GArray, entries, stack_sums)
		merge(profile, entries, nodes, tops);
	sum_up_backtraces(nodes);

	/* A list of what is left to visit, since recursion may be deeper than our own stack. */
	GPtrArray *ordered = g_ptr_array_new_with_free_func(destroy_node);
	g_autoptr(GPtrArray) left = g_ptr_array_new();
	for (GPtrArray *siblings = tops;;) {
		if (siblings)
			g_ptr_array_sort_with_data(siblings, order ? order : by_total, order_data);
		for (guint i = siblings ? siblings->len : 0; i--;)
			g_ptr_array_add(left, siblings->pdata[i]);
		if (!left->len)
			return ordered;
		struct qp_tree_node *node = g_ptr_array_steal_index_fast(left, left->len - 1);
		g_ptr_array_add(ordered, node);
		siblings = node->children;
	}
}
