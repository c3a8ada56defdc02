#include "analyzer/store/bystanders.h"

#include "common/loops.h"

static bool has(GHashTable *pids, int32_t pid)
{
	return g_hash_table_contains(pids, GINT_TO_POINTER(pid));
}

/* A system-wide recording watches every thread. */
static bool is_recorded(const struct qp_thread *thread)
{
	return thread->watched || thread->has_calls || thread->sampled ||
	       thread->process_end.is_known;
}

static unsigned deselect_on_host(struct qp_model *model)
{
	const GPtrArray *threads = qp_model_threads(model);
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_thread, thread, threads) {
		if (!thread->selected)
			return 0;
		if (thread->pid && is_recorded(thread))
			g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
	}
	if (!qp_model_facts(model)->command || !g_hash_table_size(pids))
		return 0;
	unsigned count = 0;
	/* A thread comes after the one that started it. */
	QP_FOR_EACH(struct qp_thread, thread, threads) {
		bool is_child = has(pids, thread->parent_pid);
		if (is_child && thread->pid)
			g_hash_table_add(pids, GINT_TO_POINTER(thread->pid));
		if (is_child || is_recorded(thread) || has(pids, thread->pid))
			continue;
		count += qp_thread_is_listed(thread);
		thread->selected = false;
	}
	return count;
}

unsigned qp_profile_deselect_bystanders(const struct qp_profile *profile)
{
	unsigned count = 0;
	QP_FOR_EACH(struct qp_model, model, profile->models)
		count += deselect_on_host(model);
	return count;
}
