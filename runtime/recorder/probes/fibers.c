#include "runtime/recorder/probes/fibers.h"

static guint hash_place(const void *data)
{
	const struct qp_suspended_fiber *fiber = data;
	return (guint)(fiber->stack_pointer >> 3) + (guint)fiber->pid;
}

static gboolean is_same_place(const void *left, const void *right)
{
	const struct qp_suspended_fiber *a = left, *b = right;
	return a->pid == b->pid && a->stack_pointer == b->stack_pointer;
}

static void destroy_fiber(void *data)
{
	struct qp_suspended_fiber *fiber = data;
	g_clear_pointer(&fiber->calls, g_array_unref);
	g_free(fiber);
}

GHashTable *qp_suspended_fibers_create(void)
{
	return g_hash_table_new_full(hash_place, is_same_place, destroy_fiber, NULL);
}

static void write_end(const struct qp_suspended_fiber *fiber, struct qp_batch *batch,
		      uint64_t time_ns)
{
	if (fiber->id)
		qp_batch_add(batch, &(struct qp_entry){ QP_ENTRY_FIBER_END,
							0,
							time_ns,
							{ fiber->pid, fiber->tid, fiber->id },
							NULL });
}

void qp_suspended_fibers_add(GHashTable *fibers, const struct qp_suspended_fiber *fiber,
			     struct qp_batch *batch, uint64_t time_ns)
{
	const struct qp_suspended_fiber *abandoned = g_hash_table_lookup(fibers, fiber);
	if (abandoned)
		write_end(abandoned, batch, time_ns);
	g_hash_table_add(fibers, g_memdup2(fiber, sizeof(*fiber)));
}

bool qp_suspended_fibers_take(GHashTable *fibers, struct qp_suspended_fiber *fiber)
{
	struct qp_suspended_fiber *found = g_hash_table_lookup(fibers, fiber);
	if (!found)
		return false;
	*fiber = *found;
	found->calls = NULL;
	return g_hash_table_remove(fibers, fiber);
}

void qp_suspended_fibers_end(GHashTable *fibers, pid_t pid, struct qp_batch *batch,
			     uint64_t time_ns)
{
	GHashTableIter iterator;
	struct qp_suspended_fiber *fiber;
	g_hash_table_iter_init(&iterator, fibers);
	while (g_hash_table_iter_next(&iterator, (void **)&fiber, NULL)) {
		if (pid && fiber->pid != pid)
			continue;
		write_end(fiber, batch, time_ns);
		qp_batch_emit_if_full(batch);
		g_hash_table_iter_remove(&iterator);
	}
}
