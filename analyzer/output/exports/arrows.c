#include "analyzer/output/exports/arrows.h"

/* It is shared by the queues of its two threads. */
struct arrow {
	const struct qp_thread *waker, *woken;
	uint64_t time_ns;
	unsigned ends_in_slices;
};

struct qp_arrows {
	qp_draw_arrow *draw;
	void *data;
	GHashTable *waiting; /* from a thread to a queue of its arrows, oldest first */
};

static void destroy_queue(gpointer queue)
{
	g_queue_free_full(queue, g_rc_box_release);
}

struct qp_arrows *qp_arrows_create(qp_draw_arrow *draw, void *data)
{
	struct qp_arrows *arrows = g_new(struct qp_arrows, 1);
	*arrows = (struct qp_arrows){ draw, data,
				      g_hash_table_new_full(NULL, NULL, NULL, destroy_queue) };
	return arrows;
}

void qp_arrows_destroy(struct qp_arrows *arrows)
{
	if (arrows)
		g_hash_table_destroy(arrows->waiting);
	g_free(arrows);
}

static void enqueue(struct qp_arrows *arrows, const struct qp_thread *thread, struct arrow *arrow)
{
	GQueue *queue = g_hash_table_lookup(arrows->waiting, thread);
	if (!queue) {
		queue = g_queue_new();
		g_hash_table_insert(arrows->waiting, (gpointer)thread, queue);
	}
	g_queue_push_tail(queue, arrow);
}

void qp_arrows_add(struct qp_arrows *arrows, const struct qp_thread *waker,
		   const struct qp_thread *woken, uint64_t time_ns)
{
	if (!waker->selected || !woken->selected)
		return;
	struct arrow *arrow = g_rc_box_new(struct arrow);
	*arrow = (struct arrow){ waker, woken, .time_ns = time_ns };
	enqueue(arrows, waker, arrow);
	enqueue(arrows, woken, g_rc_box_acquire(arrow));
}

void qp_arrows_pass_span(struct qp_arrows *arrows, const struct qp_span *span, bool is_drawn)
{
	GQueue *queue = g_hash_table_lookup(arrows->waiting, span->thread);
	struct arrow *arrow;
	while (queue && (arrow = g_queue_peek_head(queue)) && arrow->time_ns < span->end_ns) {
		if (is_drawn && arrow->time_ns >= span->begin_ns && ++arrow->ends_in_slices == 2)
			arrows->draw(arrows->data, arrow->waker, arrow->woken, arrow->time_ns);
		g_rc_box_release(g_queue_pop_head(queue));
	}
}
