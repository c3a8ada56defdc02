/* A thread's states without perf: amounts from /proc, from one look to the next. */
#pragma once
#include <stdbool.h>

#include "runtime/recorder/perf/proc.h"
#include "tracepoints/recorder/timer_format.h"

struct qp_watched_thread {
	struct qp_stretch stretch; /* the latest */
	char name[QP_COMM_SIZE];
	bool is_asleep;
	/* What the stretches so far add up to, on the scale of the kernel's counters. */
	uint64_t running_ns, ready_ns;
};

/* NULL if it is gone. If it was born after `since_ns`, its first stretch begins at its birth. */
struct qp_watched_thread *qp_watched_thread_create(pid_t pid, pid_t tid, uint64_t pid_ns,
						   uint64_t since_ns);
/* Makes the next stretch. If the thread is gone, that is an empty one, and this returns false. */
bool qp_watched_thread_look(struct qp_watched_thread *thread, uint64_t now_ns);
/* Makes the empty stretch that ends a run of them. */
void qp_watched_thread_stop(struct qp_watched_thread *thread);
void qp_watched_thread_emit(const struct qp_watched_thread *thread);
