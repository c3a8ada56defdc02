/*
 * Finds the thread that a record means, across PID namespaces, exec and reused ids. One task
 * stands for one life of one thread, and a task that has ended never comes back.
 */
#include <stdatomic.h>
#include <string.h>

#include "analyzer/model/engine.h"

static void drop_callstacks(struct qp_task *task)
{
	task->callstack = NULL;
	g_clear_pointer(&task->own_stack, qp_callstack_destroy);
}

static void destroy_task(gpointer data)
{
	qp_pending_steps_discard(data);
	qp_estimates_discard(data);
	drop_callstacks(data);
	qp_durations_clear(&((struct qp_task *)data)->thread.wakeup_latencies);
	g_free(data);
}

void qp_tasks_init(struct qp_model *model)
{
	model->tasks = g_ptr_array_new_with_free_func(destroy_task);
	model->by_tid = g_hash_table_new(NULL, NULL);
	model->namespaces = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
						  (GDestroyNotify)g_hash_table_destroy);
	model->processes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

void qp_tasks_deinit(struct qp_model *model)
{
	g_hash_table_destroy(model->processes);
	g_hash_table_destroy(model->namespaces);
	g_hash_table_destroy(model->by_tid);
	g_ptr_array_unref(model->tasks);
}

static GHashTable *table_of(struct qp_model *model, uint64_t pid_ns)
{
	if (!pid_ns || pid_ns == model->facts.scheduler_pid_ns)
		return model->by_tid;
	GHashTable *table = g_hash_table_lookup(model->namespaces, &pid_ns);
	if (!table) {
		table = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(model->namespaces, g_memdup2(&pid_ns, sizeof(pid_ns)), table);
	}
	return table;
}

static struct qp_task *look_up(GHashTable *table, int32_t tid)
{
	return g_hash_table_lookup(table, GINT_TO_POINTER(tid));
}

static bool admits(const GArray *ids, int32_t id)
{
	for (guint i = 0; ids && i < ids->len; i++)
		if (g_array_index(ids, int32_t, i) == id)
			return true;
	return !ids || !ids->len;
}

static void set_pid(struct qp_model *model, struct qp_task *task, int32_t pid)
{
	struct qp_thread *thread = &task->thread;
	thread->pid = pid;
	thread->selected =
		admits(model->selection.pids, pid) && admits(model->selection.tids, thread->tid);
	if (!pid)
		return;
	GPtrArray *siblings = g_hash_table_lookup(model->processes, GINT_TO_POINTER(pid));
	if (!siblings) {
		siblings = g_ptr_array_new();
		g_hash_table_insert(model->processes, GINT_TO_POINTER(pid), siblings);
	}
	g_ptr_array_add(siblings, task);
}

static struct qp_task *add_task(struct qp_model *model, GHashTable *table,
				const struct qp_thread_id *id, uint64_t begin_ns)
{
	static atomic_uint serials;
	struct qp_task *task = g_new0(struct qp_task, 1);
	task->thread = (struct qp_thread){
		.index = model->tasks->len,
		.serial = serials++,
		.tid = id->tid,
		.pid_ns = table == model->by_tid ? 0 : id->pid_ns,
		.begin_ns = MAX(begin_ns, model->facts.begin_ns),
		.state = QP_UNKNOWN,
		.cpu = QP_NO_CPU,
		.priority = QP_NO_PRIORITY,
	};
	task->since_ns = task->last_step_ns = task->thread.begin_ns;
	task->last_step_cpu = QP_NO_CPU;
	set_pid(model, task, id->pid);
	g_ptr_array_add(model->tasks, task);
	g_hash_table_insert(table, GINT_TO_POINTER(id->tid), task);
	return task;
}

void qp_task_end(struct qp_model *model, struct qp_task *task, uint64_t time_ns)
{
	if (task->thread.ended)
		return;
	qp_pending_steps_apply(model, task, model->finished ? time_ns : UINT64_MAX);
	/* The hooks measure a stretch only at its end, so the last one is not known. */
	if (!task->thread.scheduled && qp_pending_steps_is_empty(task))
		qp_task_set_state(model, task, QP_UNKNOWN, task->last_step_ns, QP_NO_CPU);
	qp_task_set_state(model, task, QP_UNKNOWN, time_ns, QP_NO_CPU);
	qp_steps_stop(model, task, time_ns);
	qp_estimates_stop(model, task, time_ns);
	drop_callstacks(task);
	qp_task_set_syscall(model, task, NULL);
	task->on_cpu = false;
	task->thread.ended = true;
	task->thread.end_ns = task->since_ns;
	QP_NOTIFY(&model->observers, on_thread_end, &task->thread);
}

static bool is_from_scheduler(const struct qp_model *model, const struct qp_record *record)
{
	switch (record->kind) {
	case QP_RECORD_STEP:
	case QP_RECORD_STEPS:
	case QP_RECORD_USER_EVENT:
	case QP_RECORD_NAME:
	case QP_RECORD_SAMPLE:
	case QP_RECORD_FAULT:
		return false;
	case QP_RECORD_DESCRIBE:
		return !record->thread.pid_ns && model->facts.scheduler > QP_SCHEDULER_SELF;
	case QP_RECORD_STATE:
		return (!record->thread.pid_ns ||
			record->thread.pid_ns == model->facts.scheduler_pid_ns) &&
		       model->facts.scheduler > QP_SCHEDULER_SELF;
	default:
		return true;
	}
}

static bool is_by_thread_itself(const struct qp_record *record)
{
	return record->kind == QP_RECORD_STEP || record->kind == QP_RECORD_STEPS ||
	       record->kind == QP_RECORD_USER_EVENT;
}

/* Whether the record, given a thread that has ended, tells of a new one with the same id. */
static bool shows_life(const struct qp_record *record)
{
	return record->kind == QP_RECORD_SWITCH_IN || record->kind == QP_RECORD_SWITCH_OUT ||
	       is_by_thread_itself(record) || record->kind == QP_RECORD_FORK;
}

static struct qp_task *find_living(struct qp_model *model, GHashTable *table, int32_t tid,
				   uint64_t time_ns)
{
	struct qp_task *task = look_up(table, tid);
	if (!task)
		return NULL;
	qp_pending_steps_apply(model, task, time_ns);
	if (task->said_end && !task->thread.scheduled && time_ns > task->last_step_ns)
		qp_task_end(model, task, task->last_step_ns);
	return task->thread.ended ? NULL : task;
}

/* A thread of another namespace that is on a CPU is the one that the scheduler has there. */
static struct qp_task *join_by_cpu(struct qp_model *model, GHashTable *table,
				   const struct qp_record *record, struct qp_task *unjoined)
{
	struct qp_task *task = qp_cpus_occupant(model, record->cpu);
	if (!task || task->has_alias || task->thread.has_calls)
		return unjoined;
	if (unjoined)
		qp_task_end(model, unjoined, record->time_ns);
	task->has_alias = true;
	g_hash_table_insert(table, GINT_TO_POINTER(record->thread.tid), task);
	return task;
}

static void learn(struct qp_model *model, struct qp_task *task, GHashTable *table,
		  const struct qp_record *record, bool from_scheduler)
{
	task->thread.scheduled |= from_scheduler;
	if (!task->thread.pid && record->thread.pid) {
		const struct qp_task *leader = look_up(table, record->thread.pid);
		set_pid(model, task, leader ? leader->thread.tid : record->thread.pid);
	}
	unsigned named_by = from_scheduler ? QP_NAMED_BY_SCHEDULER : QP_NAMED_BY_HOOKS;
	if (record->kind == QP_RECORD_NAME)
		named_by = QP_NAMED_BY_PROGRAM;
	if (record->name && named_by >= task->named_by) {
		memcpy(task->thread.name, record->name, QP_NAME_SIZE);
		task->named_by = named_by;
	}
}

struct qp_task *qp_tasks_resolve(struct qp_model *model, const struct qp_record *record)
{
	const struct qp_thread_id *id = &record->thread;
	GHashTable *table = table_of(model, id->pid_ns);
	bool from_scheduler = is_from_scheduler(model, record);
	struct qp_task *task = NULL;
	if (!id->tid) {
		if (record->kind <= QP_RECORD_MIGRATE)
			return NULL;
		task = qp_cpus_occupant(model, record->cpu);
		if (task)
			qp_pending_steps_apply(model, task, record->time_ns);
		else if (!is_by_thread_itself(record))
			return NULL;
	}
	if (!task)
		task = find_living(model, table, id->tid, record->time_ns);
	if (table != model->by_tid && id->tid && (!task || !task->thread.scheduled))
		task = join_by_cpu(model, table, record, task);
	if (!task) {
		const struct qp_task *earlier = look_up(table, id->tid);
		/* From outside, a thread is still seen for a while after its end. */
		if (earlier && (record->kind == QP_RECORD_STATE ||
				(earlier->thread.scheduled && !shows_life(record))))
			return NULL;
		bool was_there = from_scheduler && !earlier && record->kind != QP_RECORD_FORK;
		task = add_task(model, table, id, was_there ? 0 : record->time_ns);
	}
	learn(model, task, table, record, from_scheduler);
	return task;
}

/* A thread whose id is given away has ended, though the trace does not say when. */
static void end_unnoticed(struct qp_model *model, int32_t tid, uint64_t time_ns)
{
	struct qp_task *task = find_living(model, model->by_tid, tid, time_ns);
	if (task)
		qp_task_end(model, task, MAX(task->since_ns, task->last_step_ns));
}

void qp_tasks_fork(struct qp_model *model, const struct qp_record *record)
{
	const struct qp_task *known = look_up(model->by_tid, record->thread.tid);
	/* Two sources may tell of one fork, and a description may come before it. */
	if (known && (known->thread.cpu != QP_NO_CPU || known->thread.has_calls))
		end_unnoticed(model, record->thread.tid, record->time_ns);
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	task->is_forked = true;
	const struct qp_task *parent = qp_cpus_occupant(model, record->cpu);
	if (parent && !task->thread.parent_pid)
		task->thread.parent_pid = parent->thread.pid;
}

void qp_tasks_exec(struct qp_model *model, const struct qp_record *record)
{
	int32_t tid = record->thread.tid;
	struct qp_task *task = NULL;
	if (record->old_tid && record->old_tid != tid)
		task = find_living(model, model->by_tid, record->old_tid, record->time_ns);
	if (task) {
		end_unnoticed(model, tid, record->time_ns);
		g_hash_table_remove(model->by_tid, GINT_TO_POINTER(record->old_tid));
		g_hash_table_insert(model->by_tid, GINT_TO_POINTER(tid), task);
		task->thread.tid = tid;
	}
	task = qp_tasks_resolve(model, record);
	if (!task)
		return;
	qp_steps_stop(model, task, record->time_ns);
	qp_fibers_stop(model, task, record->time_ns);
	task->thread.last_stack = NULL;
	task->is_forked = false;
	task->named_by = MIN(task->named_by, QP_NAMED_BY_SCHEDULER);
	/* The other threads are gone, and have no part in how the new program ends. */
	const GPtrArray *siblings =
		g_hash_table_lookup(model->processes, GINT_TO_POINTER(task->thread.pid));
	for (guint i = 0; siblings && i < siblings->len; i++)
		((struct qp_task *)siblings->pdata[i])->said_end = true;
	task->said_end = false;
}

void qp_tasks_alias(struct qp_model *model, const struct qp_record *record)
{
	GHashTable *table = table_of(model, record->alias.pid_ns);
	struct qp_task *task = qp_tasks_resolve(model, record);
	if (task && table != model->by_tid) {
		task->has_alias = true;
		g_hash_table_insert(table, GINT_TO_POINTER(record->alias.tid), task);
	}
}

int32_t qp_tasks_process_id(struct qp_model *model, const struct qp_record *record)
{
	GHashTable *table = table_of(model, record->thread.pid_ns);
	const struct qp_task *leader = look_up(table, record->thread.pid);
	if (leader)
		return leader->thread.tid;
	return table == model->by_tid ? record->thread.pid : 0;
}

void qp_tasks_end_process(struct qp_model *model, const struct qp_record *record)
{
	GHashTable *table = table_of(model, record->thread.pid_ns);
	const struct qp_task *leader = look_up(table, record->thread.pid);
	const struct qp_task *culprit =
		record->thread.tid ? look_up(table, record->thread.tid) : NULL;
	int32_t pid = leader && leader->thread.pid ? leader->thread.pid : record->thread.pid;
	uint64_t pid_ns = leader ? leader->thread.pid_ns : 0;
	const GPtrArray *tasks = g_hash_table_lookup(model->processes, GINT_TO_POINTER(pid));
	if (!tasks)
		return;
	QP_FOR_EACH(struct qp_task, task, tasks) {
		struct qp_thread *thread = &task->thread;
		bool is_namesake =
			leader && (thread->pid_ns != pid_ns ||
				   (thread->ended && thread->end_ns < leader->thread.begin_ns));
		if (is_namesake)
			continue;
		qp_pending_steps_apply(model, task, record->time_ns);
		if (!thread->scheduled)
			qp_task_end(model, task,
				    task->said_end ? task->last_step_ns : record->time_ns);
		if (task->said_end || !model->observers.listening)
			continue;
		thread->process_end.at_fault |= task == culprit;
		/* The hooks and the recorder may both tell, and one may know more. */
		if (!thread->process_end.is_known ||
		    record->process_end.signal != QP_SIGNAL_UNKNOWN) {
			thread->process_end.signal = record->process_end.signal;
			thread->process_end.status = record->process_end.status;
		}
		thread->process_end.is_known = true;
	}
}
