/*
 * Stacks that a process switches between by itself. One that is switched out is blocked, if it is
 * ever resumed. Around a switch whose time is not known, the state of both stacks is unknown.
 */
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

/* Each thread has an unknown fiber of its own. */
static struct fiber_key key_of(const struct qp_task *task, uint64_t id)
{
	return (struct fiber_key){ id,
				   id == QP_UNKNOWN_FIBER ? task->thread.tid : task->thread.pid };
}

static struct qp_callstack *find(struct qp_model *model, const struct qp_task *task, uint64_t id)
{
	struct fiber_key key = key_of(task, id);
	return id ? g_hash_table_lookup(model->fibers, &key) : task->own_stack;
}

static struct qp_callstack *find_or_add(struct qp_model *model, struct qp_task *task, uint64_t id)
{
	struct qp_callstack *fiber = find(model, task, id);
	if (!fiber) {
		struct fiber_key key = key_of(task, id);
		fiber = qp_callstack_create(&model->calls, &task->thread, id);
		g_hash_table_insert(model->fibers, g_memdup2(&key, sizeof(key)), fiber);
	}
	return fiber;
}

static bool is_running(const struct qp_callstack *fiber)
{
	return ((const struct qp_task *)fiber->thread)->callstack == fiber;
}

static void set_state_unless_running(struct qp_callstack *fiber, enum qp_state state,
				     uint64_t time_ns)
{
	if (fiber && !is_running(fiber))
		qp_callstack_set_state(fiber, state, time_ns);
}

/* Nothing says when a fiber died, so the calls of one that never ran again end where it last ran.
 */
static void remove_fiber(struct qp_model *model, struct qp_task *task, uint64_t id)
{
	struct qp_callstack *fiber = find(model, task, id);
	struct fiber_key key = key_of(task, id);
	qp_callstack_stop(fiber, fiber->now_ns);
	take_from_task(fiber);
	g_hash_table_remove(model->fibers, &key);
}

void qp_fibers_switch(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns)
{
	struct qp_callstack *left = task->callstack, *next = find_or_add(model, task, id);
	qp_callstack_set_state(left, QP_BLOCKED, time_ns);
	take_from_task(next);
	next->thread = &task->thread;
	task->callstack = next;
	if (left->fiber == QP_UNKNOWN_FIBER && left != next) {
		set_state_unless_running(find(model, task, task->left_fiber), QP_BLOCKED, time_ns);
		if (find(model, task, QP_UNKNOWN_FIBER) == left)
			remove_fiber(model, task, QP_UNKNOWN_FIBER);
	}
	qp_callstack_set_state(next, task->thread.state, time_ns);
	next->stepped_ns = next->now_ns;
}

void qp_fibers_switch_unseen(struct qp_model *model, struct qp_task *task, uint64_t id,
			     uint64_t time_ns)
{
	uint64_t left = task->callstack->fiber;
	task->thread.unseen_switch_ns = time_ns;
	/* The hooks tell of it at their next event, so later records may have come first. */
	if (task->callstack->now_ns > time_ns)
		qp_callstack_forget_recent_states(task->callstack);
	qp_fibers_switch(model, task, QP_UNKNOWN_FIBER, time_ns);
	if (left != QP_UNKNOWN_FIBER)
		task->left_fiber = left;
	set_state_unless_running(find(model, task, left), QP_UNKNOWN, time_ns);
	set_state_unless_running(find(model, task, id), QP_UNKNOWN, time_ns);
}

void qp_fibers_end(struct qp_model *model, struct qp_task *task, uint64_t id, uint64_t time_ns)
{
	if (id && task->callstack->fiber == id)
		qp_fibers_switch(model, task, 0, time_ns);
	if (id && find(model, task, id))
		remove_fiber(model, task, id);
}

/* A fiber that waits while the recording stops or its process is killed may well be alive. */
static uint64_t end_of(const struct qp_callstack *fiber, uint64_t time_ns)
{
	const struct qp_thread *last = fiber->thread;
	if (!last->ended)
		return time_ns;
	bool has_exited = ((const struct qp_task *)last)->said_end ||
			  (last->process_end.is_known && !last->process_end.signal);
	return MIN(time_ns, has_exited ? fiber->now_ns : last->end_ns);
}

void qp_fibers_stop(struct qp_model *model, const struct qp_task *task, uint64_t time_ns)
{
	GHashTableIter iterator;
	gpointer value;
	g_hash_table_iter_init(&iterator, model->fibers);
	while (g_hash_table_iter_next(&iterator, NULL, &value)) {
		struct qp_callstack *fiber = value;
		if (!task || fiber->thread == &task->thread)
			qp_callstack_stop(fiber, end_of(fiber, time_ns));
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
