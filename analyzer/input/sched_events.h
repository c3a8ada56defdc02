/* The scheduler's tracepoints, which lttng-modules and perf both write, under other names. */
#pragma once
#include "analyzer/input/dialect.h"

/* The state of a dialect that uses these begins with this. */
struct qp_sched_events {
	GHashTable *exiting; /* tids between sched_process_exit and their last switch */
	enum qp_scheduler source;
};

/* Each event about a thread lists these two fields first. */
enum {
	QP_SCHED_TID,
	QP_SCHED_COMM,
	QP_SCHED_OWN_FIELDS
};

static inline int32_t qp_event_int32(const struct qp_event *event, int field)
{
	return (int32_t)qp_event_integer(event, field);
}

struct qp_record qp_sched_record(const struct qp_event *event, enum qp_record_kind kind);

/* Its own fields are the priority and the state, and the next thread's tid, name and priority. */
void qp_handle_sched_switch(const struct qp_event *event);
/* Its own fields are the old CPU and the new one. */
void qp_handle_sched_migrate(const struct qp_event *event);
/* Its own field is the old tid. */
void qp_handle_sched_exec(const struct qp_event *event);
void qp_handle_sched_exit(const struct qp_event *event);
