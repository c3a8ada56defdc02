/* Stacks that a process switches between by itself. One that is switched out is blocked. */
#include "analyzer/model/engine.h"

struct fiber_key {
	uint64_t id;
	int32_t pid;
};

static guint hash_key(gconstpointer data)
{
	const struct fiber_key *key = data;
	return (guint)(key->id ^ key->id >> 32) * 31 + (guint)key->pid;
}

static gboolean is_same_key(gconstpointer left, gconstpointer right)
{
	const struct fiber_key *a = left;
	const struct fiber_key *b = right;
	return a->id == b->id && a->pid == b->pid;
}

GHashTable *qp_fibers_create(void)
{
	return g_hash_table_new_full(hash_key, is_same_key, g_free,
				     (GDestroyNotify)qp_callstack_destroy);
}

/* No task may be left pointing at a fiber that another takes, or that ends. */
static void take_from_task(struct qp_callstack *fiber)
{
	struct qp_task *task = (struct qp_task *)fiber->thread;
	if (task->callstack == fiber)
		task->callstack = task->own_stack;
}

static struct qp_callstack *find_or_add(struct qp_model *model, struct qp_task *task, uint64_t id)
{
	struct fiber_key key = { id, task->thread.pid };
	struct qp_callstack *fiber = g_hash_table_lookup(model->fibers, &key);
	if (!fiber) {
		fiber = qp_callstack_create(&model->calls, &task->thread, id);
		g_hash_table_insert(model->fibers, g_memdup2(&key, sizeof(key)), fiber);
	}
	return fiber;
}

void qp_fibers_switch(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns)
{
	/* Another thread may have run this fiber, in steps that still wait. */
	if (id && task->thread.pid)
		qp_backlog_apply_all(model, task->thread.pid, time_ns);
	struct qp_callstack *next = id ? find_or_add(model, task, id) : task->own_stack;
	qp_callstack_set_state(task->callstack, QP_BLOCKED, time_ns);
	take_from_task(next);
	next->thread = &task->thread;
	task->callstack = next;
	qp_callstack_set_state(next, task->thread.state, time_ns);
	next->stepped_ns = next->now_ns;
}

void qp_fibers_end(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns)
{
	struct fiber_key key = { id, task->thread.pid };
	struct qp_callstack *fiber = g_hash_table_lookup(model->fibers, &key);
	if (!fiber)
		return;
	if (task->callstack == fiber)
		qp_fibers_switch(model, task, 0, time_ns);
	qp_callstack_stop(fiber, time_ns);
	take_from_task(fiber);
	g_hash_table_remove(model->fibers, &key);
}

void qp_fibers_stop(struct qp_model *model, const struct qp_task *task, uint64_t time_ns)
{
	GHashTableIter iterator;
	gpointer value;
	g_hash_table_iter_init(&iterator, model->fibers);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct qp_callstack *fiber = value;
		const struct qp_thread *last = fiber->thread;
		if (!task || last == &task->thread)
			qp_callstack_stop(fiber,
					  last->ended ? MIN(time_ns, last->end_ns) : time_ns);
	}
}

void qp_fibers_restart(struct qp_model *model, uint64_t time_ns)
{
	GHashTableIter iterator;
	gpointer fiber;
	g_hash_table_iter_init(&iterator, model->fibers);
	while (g_hash_table_iter_next(&iterator, NULL, &fiber))
		qp_callstack_restart(fiber, time_ns);
}
