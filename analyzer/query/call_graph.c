#include "analyzer/query/call_graph.h"

#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

static guint hash_arc(gconstpointer key)
{
	const struct qp_arc *arc = key;
	return (arc->caller ? arc->caller->index + 1 : 0) * 40503U + arc->callee->index;
}

static gboolean is_same_arc(gconstpointer left, gconstpointer right)
{
	const struct qp_arc *a = left;
	const struct qp_arc *b = right;
	return a->caller == b->caller && a->callee == b->callee;
}

static struct qp_arc *arc_of(GHashTable *arcs, struct qp_function *caller,
			     struct qp_function *callee)
{
	struct qp_arc wanted = { .caller = caller, .callee = callee };
	return qp_set_find_or_copy(arcs, &wanted, sizeof(wanted));
}

static void on_folded(void *arcs, const struct qp_call *call, uint64_t calls)
{
	qp_call_sums_add(&arc_of(arcs, call->caller, call->function)->sums, call, calls,
			 QP_COUNT_AT_OUTERMOST);
}

static void on_call(void *arcs, const struct qp_call *call)
{
	on_folded(arcs, call, 1);
}

void *qp_arcs_observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .on_call = on_call, .on_folded = on_folded };
	GHashTable *arcs = g_hash_table_new_full(hash_arc, is_same_arc, g_free, NULL);
	qp_model_observe(model, &observer, arcs);
	return arcs;
}

static struct qp_function *in_profile(const struct qp_profile *profile,
				      const struct qp_function *function)
{
	const struct qp_row *row = function ? qp_profile_row_of(profile, function) : NULL;
	return row ? row->function : NULL;
}

static int compare_arcs(gconstpointer left, gconstpointer right)
{
	guint a = hash_arc(*(const struct qp_arc *const *)left);
	guint b = hash_arc(*(const struct qp_arc *const *)right);
	return qp_smaller_first(a, b);
}

GPtrArray *qp_arcs_merge(const struct qp_profile *profile, const GPtrArray *sets)
{
	g_autoptr(GHashTable) merged = g_hash_table_new(hash_arc, is_same_arc);
	GHashTableIter iterator;
	gpointer key;
	QP_FOR_EACH(GHashTable, arcs, sets) {
		g_hash_table_iter_init(&iterator, arcs);
		while (g_hash_table_iter_next(&iterator, &key, NULL)) {
			const struct qp_arc *arc = key;
			struct qp_function *callee = in_profile(profile, arc->callee);
			if (callee)
				qp_call_sums_merge(
					&arc_of(merged, in_profile(profile, arc->caller), callee)
						 ->sums,
					&arc->sums);
		}
	}
	GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
	g_hash_table_iter_init(&iterator, merged);
	while (g_hash_table_iter_next(&iterator, &key, NULL))
		g_ptr_array_add(list, key);
	g_ptr_array_sort(list, compare_arcs);
	return list;
}
