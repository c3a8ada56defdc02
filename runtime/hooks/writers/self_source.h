/* The `self` scheduler source: a thread measures how long it was off the CPU between two hooks. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Between two hooks closer than this, a thread cannot have changed CPU. */
#define QP_SELF_GLANCE_NS (2 * QP_US)

struct qp_off_cpu {
	uint64_t unknown_ns, blocked_ns, ready_ns;
};

/* Counts from now. */
void qp_self_source_restart(struct qp_thread *thread);
/* Returns whether there is anything to write. Moves `thread->now` past its own work. */
bool qp_self_source_observe(struct qp_thread *thread, struct qp_off_cpu *wait);
void qp_self_source_write(struct qp_thread *thread, const struct qp_off_cpu *wait);
