#include "analyzer/input/sched_events.h"

#define LTTNG_PRIORITY_OFFSET 100

static bool is_from_perf(const struct qp_event *event)
{
	return ((const struct qp_sched_events *)event->state)->source == QP_SCHEDULER_PERF;
}

struct qp_record qp_sched_record(const struct qp_event *event, enum qp_record_kind kind)
{
	struct qp_record record = qp_event_record(event, kind);
	record.thread.tid = qp_event_int32(event, QP_SCHED_TID);
	/* With perf, the thread that was on the CPU comes with its process. */
	if (is_from_perf(event) && record.thread.tid == qp_event_int32(event, QP_FIELD_TID))
		record.thread.pid = MAX(qp_event_int32(event, QP_FIELD_PID), 0);
	record.name = qp_event_string(event, QP_SCHED_COMM, NULL);
	return record;
}

static int32_t priority_in(const struct qp_event *event, int field)
{
	return (int32_t)((uint32_t)qp_event_integer(event, field) -
			 (is_from_perf(event) ? LTTNG_PRIORITY_OFFSET : 0));
}

/*
 * No mask reads prev_state on every kernel. A preempted thread shows as 0, or as the one bit above
 * that kernel's states; 64 and 128 mean "dead" on some kernels and a kind of sleep on the others.
 */
static enum qp_switch_reason reason_of(GHashTable *exiting, int32_t tid, int64_t state)
{
	enum {
		UNINTERRUPTIBLE = 2,
		EXIT_BITS = 16 | 32,
		MAYBE_DEAD_BITS = 64 | 128,
		NO_LOAD = 1024
	};
	if (state == 0 || state == 256 || state == 1024 || state == 2048 || state == 4096)
		return QP_SWITCH_RUNNABLE;
	bool last = (state & (EXIT_BITS | MAYBE_DEAD_BITS)) && !(state & UNINTERRUPTIBLE) &&
		    g_hash_table_remove(exiting, GINT_TO_POINTER(tid));
	if (last || (state & EXIT_BITS))
		return QP_SWITCH_DEAD;
	return (state & UNINTERRUPTIBLE) && !(state & NO_LOAD) ? QP_SWITCH_UNINTERRUPTIBLE
							       : QP_SWITCH_SLEEP;
}

void qp_handle_sched_switch(const struct qp_event *event)
{
	enum {
		PREV_PRIO = QP_SCHED_OWN_FIELDS,
		PREV_STATE,
		NEXT_TID,
		NEXT_COMM,
		NEXT_PRIO
	};
	const struct qp_sched_events *events = event->state;
	if (!is_from_perf(event) || event->cpu != QP_NO_CPU)
		qp_model_use_scheduler(event->model, events->source);
	struct qp_record record = qp_sched_record(event, QP_RECORD_SWITCH_OUT);
	record.switched.priority = priority_in(event, PREV_PRIO);
	record.switched.reason =
		reason_of(events->exiting, record.thread.tid, qp_event_integer(event, PREV_STATE));
	qp_model_add(event->model, &record);

	record.kind = QP_RECORD_SWITCH_IN;
	record.thread = (struct qp_thread_id){ .tid = qp_event_int32(event, NEXT_TID) };
	record.name = qp_event_string(event, NEXT_COMM, NULL);
	record.switched.priority = priority_in(event, NEXT_PRIO);
	qp_model_add(event->model, &record);
}

void qp_handle_sched_migrate(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_MIGRATE);
	record.migrate.from_cpu = qp_event_int32(event, QP_SCHED_OWN_FIELDS);
	record.migrate.to_cpu = qp_event_int32(event, QP_SCHED_OWN_FIELDS + 1);
	qp_model_add(event->model, &record);
}

void qp_handle_sched_exec(const struct qp_event *event)
{
	struct qp_record record = qp_sched_record(event, QP_RECORD_EXEC);
	record.thread.pid = record.thread.tid;
	record.old_tid = qp_event_int32(event, QP_SCHED_OWN_FIELDS);
	qp_model_add(event->model, &record);
}

void qp_handle_sched_exit(const struct qp_event *event)
{
	const struct qp_sched_events *events = event->state;
	struct qp_record record = qp_sched_record(event, QP_RECORD_EXIT);
	g_hash_table_add(events->exiting, GINT_TO_POINTER(record.thread.tid));
	qp_model_add(event->model, &record);
}
