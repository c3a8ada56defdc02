#include "runtime/recorder/perf/threads.h"

void qp_known_threads_init(struct qp_known_threads *threads, bool ids_are_ours)
{
	threads->by_tid = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free);
	threads->ids_are_ours = ids_are_ours;
}

void qp_known_threads_deinit(struct qp_known_threads *threads)
{
	g_hash_table_unref(threads->by_tid);
}

static struct qp_known_thread *add(struct qp_known_threads *threads, pid_t tid)
{
	struct qp_known_thread *thread = g_new0(struct qp_known_thread, 1);
	thread->tid = tid;
	g_hash_table_replace(threads->by_tid, &thread->tid, thread);
	return thread;
}

static void learn_from_proc(struct qp_known_thread *thread)
{
	struct qp_proc_thread seen;
	if (!qp_proc_read_thread(thread->tid, &seen))
		return;
	thread->pid = seen.pid;
	thread->alias_ns = seen.inner_ns;
	thread->alias_pid = seen.inner_pid;
	thread->alias_tid = seen.inner_tid;
	if (!*thread->name)
		qp_known_thread_rename(thread, seen.name);
}

struct qp_known_thread *qp_known_thread(struct qp_known_threads *threads, pid_t tid)
{
	struct qp_known_thread *thread = g_hash_table_lookup(threads->by_tid, &tid);
	if (thread)
		return thread;
	thread = add(threads, tid);
	if (tid && threads->ids_are_ours)
		learn_from_proc(thread);
	return thread;
}

struct qp_known_thread *qp_known_thread_fork(struct qp_known_threads *threads,
					     const struct qp_perf_task *task)
{
	struct qp_known_thread parent = *qp_known_thread(threads, task->parent_tid);
	struct qp_known_thread *thread = add(threads, task->tid);
	qp_known_thread_rename(thread, parent.name);
	/* Only a new process can be in another namespace than its parent. */
	if (task->pid == task->tid || parent.alias_ns)
		learn_from_proc(thread);
	thread->pid = task->pid;
	return thread;
}

void qp_known_thread_forget(struct qp_known_threads *threads, pid_t tid)
{
	g_hash_table_remove(threads->by_tid, &tid);
}

void qp_known_thread_rename(struct qp_known_thread *thread, const char *name)
{
	if (strncmp(thread->name, name, QP_COMM_SIZE - 1) == 0)
		return;
	g_strlcpy(thread->name, name, sizeof(thread->name));
	thread->described_in = 0;
}

void qp_known_thread_describe(struct qp_known_thread *thread, struct qp_batch *batch,
			      const struct qp_perf_record *record)
{
	if (thread->described_in == batch->number || !thread->tid)
		return;
	thread->described_in = batch->number;
	QP_BATCH_ADD(batch, record, QP_ENTRY_THREAD, thread->name, thread->tid, thread->pid,
		     thread->policy_plus_one);
	if (thread->alias_ns)
		QP_BATCH_ADD(batch, record, QP_ENTRY_ALIAS, NULL, thread->tid, thread->alias_ns,
			     thread->alias_pid, thread->alias_tid);
	/* Ours may be neither the root namespace nor the thread's innermost one. */
	if (thread->own_ns && thread->own_ns != thread->alias_ns)
		QP_BATCH_ADD(batch, record, QP_ENTRY_ALIAS, NULL, thread->tid, thread->own_ns,
			     thread->own_pid, thread->own_tid);
}
