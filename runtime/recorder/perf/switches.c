/* The source `perf-switch`: the records of context switches that perf gives a task's owner. */
#include <errno.h>

#include "runtime/recorder/perf/run_delays.h"
#include "runtime/recorder/perf/scheduler_source.h"

struct switch_source {
	struct qp_scheduler_source common;
	struct qp_run_delays *delays;
};

static const struct perf_event_attr switch_event = {
	QP_SOFTWARE_EVENT(DUMMY),
	.exclude_kernel = true,
	.context_switch = true,
	.task = true,
	.comm = true,
	.comm_exec = true,
};

static void describe(struct qp_scheduler_source *source, const struct qp_perf_record *record)
{
	struct qp_known_thread *thread = qp_known_thread(&source->threads, record->tid);
	thread->pid = record->pid;
	qp_known_thread_describe(thread, &source->batch, record);
}

static void on_switch(struct qp_scheduler_source *source, const struct qp_held_record *held)
{
	const struct qp_perf_record *record = &held->record;
	/* -1 is a thread that is past its exit. */
	if (record->tid <= 0)
		return;
	describe(source, record);
	bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		QP_BATCH_ADD(&source->batch, record, QP_ENTRY_SWITCH_OUT, NULL, record->tid,
			     is_preempted ? QP_ENTRY_RUNNABLE : QP_ENTRY_SLEEP);
	else
		QP_BATCH_ADD(&source->batch, record, QP_ENTRY_SWITCH_IN, NULL, record->tid, true,
			     held->wait_end.ready_ns, held->wait_end.unknown_ns);
}

static void on_fork(struct qp_scheduler_source *source, const struct qp_perf_record *record)
{
	const struct qp_perf_task *task = record->body;
	if (task->tid <= 0)
		return;
	struct qp_known_thread *thread = qp_known_thread_fork(&source->threads, task);
	QP_BATCH_ADD(&source->batch, record, QP_ENTRY_FORK, NULL, task->tid);
	qp_known_thread_describe(thread, &source->batch, record);
}

/* A thread's own events end here, a little before its last switch. */
static void on_thread_exit(struct qp_scheduler_source *source, const struct qp_perf_record *record)
{
	if (record->tid <= 0)
		return;
	describe(source, record);
	QP_BATCH_ADD(&source->batch, record, QP_ENTRY_SWITCH_OUT, NULL, record->tid, QP_ENTRY_DEAD);
	qp_known_thread_forget(&source->threads, record->tid);
}

static void on_rename(struct qp_scheduler_source *source, const struct qp_perf_record *record)
{
	const struct qp_perf_comm *comm = record->body;
	struct qp_known_thread *thread = qp_known_thread(&source->threads, comm->tid);
	qp_known_thread_rename(thread, comm->name);
	qp_known_thread_describe(thread, &source->batch, record);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		QP_BATCH_ADD(&source->batch, record, QP_ENTRY_EXEC, NULL, comm->tid, comm->tid);
}

static void handle(const struct qp_held_record *held, void *data)
{
	struct qp_scheduler_source *source = data;
	const struct qp_perf_record *record = &held->record;
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		on_switch(source, held);
	else if (record->type == PERF_RECORD_FORK)
		on_fork(source, record);
	else if (record->type == PERF_RECORD_EXIT)
		on_thread_exit(source, record);
	else if (record->type == PERF_RECORD_COMM)
		on_rename(source, record);
	else if (record->type == PERF_RECORD_LOST)
		qp_scheduler_source_add_loss(source, record);
	qp_batch_emit_if_full(&source->batch);
}

static void read_records(struct qp_scheduler_source *source)
{
	struct qp_run_delays *delays = ((struct switch_source *)source)->delays;
	qp_rings_wake_after(source->rings,
			    qp_run_delays_drain(delays, source->rings, handle, source));
}

bool qp_switch_source_check(GError **error)
{
	return qp_perf_allows(switch_event, 0) || qp_perf_fail(error, errno, 2);
}

static bool open_events(struct qp_scheduler_source *source, const struct qp_source_target *target,
			GError **error)
{
	if (!qp_rings_add(source->rings, 0, switch_event,
			  target->system_wide ? QP_EVERY_THREAD : target->pid, error))
		return false;
	((struct switch_source *)source)->delays = qp_run_delays_create(target->pid);
	return true;
}

static void deinit(struct qp_scheduler_source *source)
{
	g_clear_pointer(&((struct switch_source *)source)->delays, qp_run_delays_destroy);
}

struct qp_scheduler_source *qp_switch_source_create(bool system_wide, GError **error)
{
	static const struct qp_ring_layout lane = { .bytes = 1 << 20 };
	struct qp_rings *rings = qp_rings_create(&lane, 1, system_wide, error);
	if (!rings)
		return NULL;
	struct qp_scheduler_source *source = g_malloc0(sizeof(struct switch_source));
	source->rings = rings;
	source->open = open_events;
	source->read = read_records;
	source->deinit = deinit;
	qp_batch_init(&source->batch, QP_BATCH_SWITCHES, qp_own_pid_namespace());
	qp_known_threads_init(&source->threads, true);
	return source;
}
