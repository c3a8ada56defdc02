/* Frees threads that have ended, so that a model can be fed for ever. */
#include "analyzer/model/engine.h"
#include "common/duration.h"

/* For this long, a record that comes late must still find that its thread has ended. */
#define GRACE_NS (2 * QP_SECOND)

static bool can_go(const struct qp_model *model, struct qp_task *task)
{
	/* A fiber remembers the thread that ran it last. */
	return task->thread.ended && task->thread.end_ns + GRACE_NS < model->now_ns &&
	       !(task->thread.has_calls && g_hash_table_size(model->fibers)) &&
	       !g_ptr_array_find(model->with_pending_steps, task, NULL);
}

static gboolean is_gone(gpointer id G_GNUC_UNUSED, gpointer task, gpointer gone)
{
	return g_hash_table_contains(gone, task);
}

static gboolean empties_namespace(gpointer inode G_GNUC_UNUSED, gpointer table, gpointer gone)
{
	g_hash_table_foreach_remove(table, is_gone, gone);
	return !g_hash_table_size(table);
}

static gboolean empties_process(gpointer pid G_GNUC_UNUSED, gpointer data, gpointer gone)
{
	GPtrArray *tasks = data;
	for (guint i = tasks->len; i--;)
		if (g_hash_table_contains(gone, tasks->pdata[i]))
			g_ptr_array_remove_index(tasks, i);
	return !tasks->len;
}

static void spare_those_on_cpus(const struct qp_model *model, GHashTable *gone)
{
	for (guint number = 0; number < model->cpus->len; number++) {
		const struct qp_cpu *cpu = &g_array_index(model->cpus, struct qp_cpu, number);
		g_hash_table_remove(gone, cpu->occupant);
		for (unsigned i = 0; i < QP_MAX_NESTED_INTERRUPTS; i++)
			g_hash_table_remove(gone, cpu->interrupts[i].interrupted);
	}
}

/* Moves the others to the front, so that indexes stay dense. */
static void free_tasks(GPtrArray *tasks, GHashTable *gone)
{
	guint kept = 0;
	for (guint i = 0; i < tasks->len; i++) {
		struct qp_task *task = tasks->pdata[i];
		if (g_hash_table_contains(gone, task))
			continue;
		if (g_hash_table_contains(gone, task->wake.waker))
			task->wake.waker = NULL;
		task->thread.index = kept;
		tasks->pdata[i] = tasks->pdata[kept];
		tasks->pdata[kept++] = task;
	}
	g_ptr_array_set_size(tasks, (gint)kept);
}

void qp_model_prune_threads(struct qp_model *model, GHashTable *wanted)
{
	g_assert(!model->observers.count);
	g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(struct qp_task, task, model->tasks)
		if (can_go(model, task) && !g_hash_table_contains(wanted, task))
			g_hash_table_add(gone, task);
	spare_those_on_cpus(model, gone);
	if (!g_hash_table_size(gone))
		return;
	g_hash_table_foreach_remove(model->by_tid, is_gone, gone);
	g_hash_table_foreach_remove(model->namespaces, empties_namespace, gone);
	g_hash_table_foreach_remove(model->processes, empties_process, gone);
	free_tasks(model->tasks, gone);
}
