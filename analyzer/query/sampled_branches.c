#include "analyzer/query/sampled_branches.h"

#include "common/loops.h"

struct qp_sampled_branches {
	struct qp_times all;
	/* From the frames below the recorded call, as bytes, to their struct qp_times. */
	GHashTable *by_frames;
};

void qp_sampled_branches_add(struct qp_sampled_branches **branches, const struct qp_sample *sample)
{
	if (!*branches) {
		*branches = g_new0(struct qp_sampled_branches, 1);
		(*branches)->by_frames = g_hash_table_new_full(
			g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
	}
	g_autoptr(GBytes) frames =
		g_bytes_new(&sample->frames[sample->first_unrecorded],
			    (sample->depth - sample->first_unrecorded) * sizeof(*sample->frames));
	struct qp_times *times = g_hash_table_lookup((*branches)->by_frames, frames);
	if (!times) {
		times = g_new0(struct qp_times, 1);
		g_hash_table_insert((*branches)->by_frames, g_bytes_ref(frames), times);
	}
	qp_times_add(times, &sample->times);
	qp_times_add(&(*branches)->all, &sample->times);
}

void qp_sampled_branches_destroy(struct qp_sampled_branches *branches)
{
	if (branches)
		g_hash_table_unref(branches->by_frames);
	g_free(branches);
}

static struct qp_times share_of(const struct qp_times *self, const struct qp_times *part,
				const struct qp_times *all)
{
	struct qp_times share = { 0 };
	for (int state = 0; state < QP_STATE_COUNT; state++)
		if (all->ns[state])
			share.ns[state] = (uint64_t)((unsigned __int128)self->ns[state] *
						     part->ns[state] / all->ns[state]);
	return share;
}

static struct qp_tree_node *descend(struct qp_tree_builder *builder, struct qp_tree_node *parent,
				    const struct qp_row *row, const struct qp_times *share)
{
	struct qp_tree_node *node = qp_tree_builder_child(builder, parent, row);
	qp_times_add(&node->sums.total, share);
	return node;
}

/* A recorded function among the frames is in its prologue or epilogue, and ends the branch. */
static void grow_branch(struct qp_tree_builder *builder, struct qp_tree_node *top, GBytes *bytes,
			const struct qp_times *share)
{
	gsize size = 0;
	const struct qp_sample_frame *frames = g_bytes_get_data(bytes, &size);
	struct qp_tree_node *node = top;
	for (size_t i = 0; i < size / sizeof(*frames); i++) {
		const struct qp_row *row = qp_profile_row_of(builder->profile, frames[i].function);
		if (!row || !qp_figures_are_estimated(row->figures))
			break;
		node = descend(builder, node, row, share);
	}
	top->sums.self = qp_times_since(&top->sums.self, share);
	qp_times_add(&node->sums.self, share);
}

void qp_sampled_branches_grow(const struct qp_sampled_branches *branches,
			      struct qp_tree_builder *builder, struct qp_tree_node *node,
			      const struct qp_times *self)
{
	GHashTableIter iterator;
	gpointer frames, times;
	g_hash_table_iter_init(&iterator, branches->by_frames);
	while (g_hash_table_iter_next(&iterator, &frames, &times)) {
		struct qp_times share = share_of(self, times, &branches->all);
		if (qp_times_wall(&share))
			grow_branch(builder, node, frames, &share);
	}
}
