/* The source `perf`: the kernel's scheduler and interrupt tracepoints, on every CPU. */
#pragma once
#include "runtime/recorder/perf/scheduler_source.h"
#include "runtime/recorder/perf/tracefs.h"

enum qp_kernel_event {
	QP_SCHED_SWITCH,
	QP_SCHED_WAKING,
	QP_SCHED_WAKEUP,
	QP_SCHED_WAKEUP_NEW,
	QP_SCHED_MIGRATE_TASK,
	QP_SCHED_PROCESS_EXEC,
	/* A kernel may lack these. */
	QP_IRQ_HANDLER_ENTRY,
	QP_IRQ_HANDLER_EXIT,
	QP_SOFTIRQ_ENTRY,
	QP_SOFTIRQ_EXIT,
	QP_HRTIMER_EXPIRE_ENTRY,
	QP_HRTIMER_EXPIRE_EXIT,
	QP_SYS_ENTER,
	QP_KERNEL_EVENTS
};

struct qp_kernel_event_spec {
	const char *name;
	const char *fields[QP_TRACEPOINT_FIELDS];
};

extern const struct qp_kernel_event_spec qp_kernel_events[QP_KERNEL_EVENTS];

struct qp_cpu_state {
	pid_t running;
	bool in_irq_handler, in_timer;
};

struct qp_tracepoint_source {
	struct qp_scheduler_source common;
	struct qp_tracepoint tracepoints[QP_KERNEL_EVENTS]; /* with id 0 if missing */
	struct qp_cpu_state *cpus;
	uint64_t own_pid_ns;
	int lifeline;
};

/* Turns one record into entries. `data` is the source. */
void qp_kernel_event_handle(const struct qp_perf_record *record, void *data);
