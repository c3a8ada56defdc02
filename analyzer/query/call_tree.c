#include "analyzer/query/call_tree.h"

#include "analyzer/query/sampled_branches.h"
#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

struct entry {
	const struct qp_stack *stack;
	struct qp_call_sums sums;
	struct qp_sampled_branches *branches; /* or NULL */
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

static void on_sample(void *entries, const struct qp_thread *thread G_GNUC_UNUSED,
		      const struct qp_sample *sample)
{
	if (sample->within)
		qp_sampled_branches_add(&entry_of(entries, sample->within)->branches, sample);
}

void *qp_stack_sums_observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .wants_stacks = true,
						     .on_call = on_call,
						     .on_folded = on_folded,
						     .on_sample = on_sample };
	GArray *entries = qp_sparse_create(sizeof(struct entry), NULL);
	qp_model_observe(model, &observer, entries);
	return entries;
}

void qp_stack_sums_destroy(void *stack_sums)
{
	GArray *entries = stack_sums;
	QP_FOR_EACH_VALUE(const struct entry, entry, entries)
		qp_sampled_branches_destroy(entry->branches);
	g_array_unref(entries);
}

static void merge(struct qp_tree_builder *builder, const GArray *entries)
{
	g_autofree struct qp_tree_node **by_index = g_new0(struct qp_tree_node *, entries->len);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = &g_array_index(entries, struct entry, i);
		if (!entry->stack)
			continue;
		const struct qp_stack *caller = entry->stack->caller;
		const struct qp_row *row =
			qp_profile_row_of(builder->profile, entry->stack->function);
		by_index[i] = caller ? by_index[caller->index] : NULL;
		if (!row)
			continue;
		by_index[i] = qp_tree_builder_child(builder, by_index[i], row);
		qp_call_sums_merge(&by_index[i]->sums, &entry->sums);
		if (entry->branches)
			qp_sampled_branches_grow(entry->branches, builder, by_index[i],
						 &entry->sums.self);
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
	g_autoptr(GPtrArray) tops = g_ptr_array_new();
	struct qp_tree_builder builder = { profile, .tops = tops };
	QP_FOR_EACH(const GArray, entries, stack_sums)
		merge(&builder, entries);
	g_autoptr(GHashTable) nodes = builder.nodes;
	if (nodes)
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
