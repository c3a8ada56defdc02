#include "analyzer/query/blame_sum.h"

/* A longer chain ends in the wait that it has reached. */
#define MAX_CHAIN 1000

/* A thread whose time is still to be explained. */
struct lead {
	struct qp_link *waiter;
	const struct qp_thread *thread;
	struct qp_interval during;
};

struct search {
	struct qp_blame_sum *sum;
	struct qp_link *waiter; /* of the thread that is being walked */
	GArray *leads;
};

static void add_piece(void *data, const struct qp_blame *blame, struct qp_interval piece)
{
	const struct search *search = data;
	struct qp_link like = { search->waiter, .blame = *blame };
	if (blame->kind == QP_CAUSE_WAIT && like.waiter && like.waiter->depth + 1 >= MAX_CHAIN) {
		like.blame.kind = QP_CAUSE_BLOCKED;
		like.blame.other = NULL;
		like.blame.other_stack = NULL;
	}
	struct lead lead = { qp_blame_sum_add(search->sum, &like, piece), blame->other, piece };
	if (like.blame.kind == QP_CAUSE_WAIT)
		g_array_append_val(search->leads, lead);
}

void qp_explain_through(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
			uint64_t fiber, struct qp_interval during, struct qp_blame_sum *into)
{
	g_autoptr(GArray) leads = g_array_new(FALSE, FALSE, sizeof(struct lead));
	struct search search = { into, NULL, leads };
	struct qp_walk walk = { *cursor, add_piece, &search, .fiber = fiber };
	qp_walk(&walk, thread, during);
	walk.is_awaited = true;
	while (leads->len) {
		struct lead lead = g_array_index(leads, struct lead, leads->len - 1);
		g_array_set_size(leads, leads->len - 1);
		search.waiter = lead.waiter;
		qp_walk(&walk, lead.thread, lead.during);
	}
	into->explanation->wall_ns += qp_interval_length(during);
	if (walk.met_sampled_stack)
		into->explanation->sampled_every_ns = cursor->store->plan.sampling_ns;
}

void qp_explain(const struct qp_host_store *store, const struct qp_thread *thread, uint64_t fiber,
		struct qp_interval during, struct qp_blame_sum *into)
{
	g_autoptr(qp_page_cache) cache = qp_page_cache_create(store->spill);
	qp_explain_through(&(struct qp_store_cursor){ store, cache }, thread, fiber, during, into);
}

struct qp_explanation *qp_blame_sum_finish(struct qp_blame_sum *sum)
{
	g_autoptr(qp_explanation) exact = qp_blame_sum_close(sum);
	return exact->causes->len > QP_MANY_CAUSES
		       ? qp_explanation_join_callees(exact, exact->wall_ns / QP_MANY_CAUSES)
		       : g_steal_pointer(&exact);
}
