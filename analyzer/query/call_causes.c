#include "analyzer/query/call_causes.h"

#include "analyzer/query/blame_sum.h"
#include "common/containers.h"

/* It outlives the explanation that it came from. */
struct kept_cause {
	struct qp_cause cause;
	struct qp_link longest;
};

static guint hash_cause(gconstpointer key)
{
	const struct qp_cause *cause = key;
	return (g_direct_hash(cause->thread) * 31 + g_direct_hash(cause->stack)) * 31 + cause->kind;
}

static gboolean is_same_cause(gconstpointer left, gconstpointer right)
{
	const struct qp_cause *a = left;
	const struct qp_cause *b = right;
	return qp_causes_are_alike(a, b) && a->thread == b->thread && a->stack == b->stack &&
	       a->threads == b->threads && a->with_callees == b->with_callees &&
	       a->faults.count == b->faults.count && a->faults.major == b->faults.major;
}

static void find_largest(void *data, const struct qp_revisit *visit)
{
	struct qp_call_causes *calls = data;
	struct qp_blame_sum *sum = qp_blame_sum_create();
	qp_revisit_explain(visit, sum);
	g_autoptr(qp_explanation) explanation = qp_blame_sum_finish(sum);
	if (!explanation->causes->len)
		return;
	const struct qp_cause *cause = explanation->causes->pdata[0];
	struct kept_cause like = { *cause, { .blame = cause->longest->blame } };
	struct kept_cause *kept = qp_set_find_or_copy(calls->causes, &like, sizeof(like));
	kept->cause.longest = &kept->longest;
	calls->largest[visit->chosen - &g_array_index(calls->set.slow, struct qp_chosen_call, 0)] =
		(struct qp_largest_cause){ &kept->cause, cause->ns };
}

bool qp_call_causes_ask(const struct qp_store *store, const struct qp_call_filter *filter,
			struct qp_call_causes *calls, GError **error)
{
	if (!qp_call_set_choose(store, filter, &calls->set, error))
		return false;
	if (!calls->set.slow->len)
		return true;
	calls->largest = g_new0(struct qp_largest_cause, calls->set.slow->len);
	calls->causes = g_hash_table_new_full(hash_cause, is_same_cause, g_free, NULL);
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	QP_FOR_EACH_VALUE(struct qp_chosen_call, chosen, calls->set.slow)
		g_ptr_array_add(all, chosen);
	calls->part = qp_revisit_calls(store, all, find_largest, calls, error);
	return calls->part;
}

void qp_call_causes_clear(struct qp_call_causes *calls)
{
	qp_call_set_clear(&calls->set);
	g_clear_pointer(&calls->largest, g_free);
	g_clear_pointer(&calls->causes, g_hash_table_destroy);
	g_clear_pointer(&calls->part, qp_store_destroy);
}
