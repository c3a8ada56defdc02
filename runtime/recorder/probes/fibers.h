/*
 * Keeps the open calls of fibers that are switched out. A fiber is known by its stack pointer at
 * the switch, which is the same when it is resumed, on whichever thread.
 */
#pragma once
#include "runtime/recorder/perf/batch.h"

struct qp_suspended_fiber {
	pid_t pid, tid; /* of the thread that ran it last */
	uint64_t stack_pointer;
	uint64_t id;   /* in the trace; 0 is that thread's own stack */
	GArray *calls; /* owned */
};

GHashTable *qp_suspended_fibers_create(void);

/* Takes the fiber's calls. One that was abandoned at the same place ends. */
void qp_suspended_fibers_add(GHashTable *fibers, const struct qp_suspended_fiber *fiber,
			     struct qp_batch *batch, uint64_t time_ns);
/* Fills in the rest of a fiber whose pid and stack pointer are given, and hands over its calls. */
bool qp_suspended_fibers_take(GHashTable *fibers, struct qp_suspended_fiber *fiber);
/* Ends those of a process, or with pid 0 of all. */
void qp_suspended_fibers_end(GHashTable *fibers, pid_t pid, struct qp_batch *batch,
			     uint64_t time_ns);
