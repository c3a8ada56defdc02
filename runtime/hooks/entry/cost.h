/* What the hooks add to each call, for the report to weigh. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Once for the process, with signals blocked: runs the hooks as this thread will, on a dummy. */
void qp_cost_measure(const struct qp_thread *thread);
/* Picoseconds for an entry and an exit; 0 if not known. */
uint64_t qp_cost_ps(void);
