#include "analyzer/query/self_split.h"
#include "common/containers.h"
#include "common/loops.h"

static guint hash_share(gconstpointer key)
{
	const struct qp_self_share *share = key;
	return g_direct_hash(share->function) * 31 + g_direct_hash(share->callee);
}

static gboolean is_same_share(gconstpointer left, gconstpointer right)
{
	const struct qp_self_share *a = left, *b = right;
	return a->function == b->function && a->callee == b->callee;
}

/* `sums` has, for each of the profile's rows, the time of all its shares. */
static void add_part(GHashTable *shares, struct qp_times *sums, const struct qp_profile *profile,
		     const struct qp_self_part *part)
{
	struct qp_self_share wanted = { .function = qp_profile_row_of(profile, part->function),
					.callee = part->callee
							  ? qp_profile_row_of(profile, part->callee)
							  : NULL };
	if (!wanted.function || (part->callee && !wanted.callee) || !qp_times_wall(&part->times))
		return;
	struct qp_self_share *share = qp_set_find_or_copy(shares, &wanted, sizeof(wanted));
	share->samples += part->samples;
	qp_times_add(&share->times, &part->times);
	qp_times_add(&sums[share->function->index], &part->times);
}

/* The self time is measured; samples only say what part of it each callee has. */
static void scale(struct qp_self_share *share, const struct qp_times *sum)
{
	for (int state = 0; state < QP_STATE_COUNT; state++)
		if (sum->ns[state])
			share->times.ns[state] =
				(uint64_t)((unsigned __int128)share->times.ns[state] *
					   share->function->figures->self.ns[state] /
					   sum->ns[state]);
}

GPtrArray *qp_self_split(const struct qp_profile *profile)
{
	g_autoptr(GHashTable) shares = g_hash_table_new(hash_share, is_same_share);
	g_autofree struct qp_times *sums = g_new0(struct qp_times, profile->rows->len);
	QP_FOR_EACH(const struct qp_model, model, profile->models) {
		g_autoptr(GList) parts = qp_model_self_parts(model);
		for (const GList *part = parts; part; part = part->next)
			add_part(shares, sums, profile, part->data);
	}
	GPtrArray *split = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GList) all = g_hash_table_get_keys(shares);
	for (const GList *item = all; item; item = item->next) {
		struct qp_self_share *share = item->data;
		scale(share, &sums[share->function->index]);
		g_ptr_array_add(split, share);
	}
	return split;
}
