/* The source `perf`: the kernel's scheduler and interrupt tracepoints, on every CPU. */
#pragma once
#include "common/kernel_events.h"
#include "runtime/recorder/perf/scheduler_source.h"
#include "runtime/recorder/perf/tracefs.h"

/* The fields that are read of each event. */
extern const char *const qp_kernel_event_fields[QP_KERNEL_EVENTS][QP_TRACEPOINT_FIELDS];

struct qp_cpu_state {
	pid_t running;
	bool in_irq_handler, in_timer;
	uint64_t timer_due_ns; /* of the one that expires; 0: not known */
	pid_t sender;          /* whose packet is the next to arrive, or 0 */
	/* When a timer last looked at the running thread, and whether that is still in the same
	 * call. */
	uint64_t looked_ns;
};

struct qp_tracepoint_source {
	struct qp_scheduler_source common;
	struct qp_tracepoint tracepoints[QP_KERNEL_EVENTS]; /* with id 0 if missing */
	struct qp_cpu_state *cpus;
	GHashTable *deadlines; /* of the timers that were started, by their addresses */
	uint64_t own_pid_ns;
	int lifeline;
};

/* Turns one record into entries. `data` is the source. */
void qp_kernel_event_handle(const struct qp_perf_record *record, void *data);
