/*
 * Keeps what patchable sites cost a thread within a share of its running time. The thread earns
 * credit as it runs, and each call spends some. When none is left, it drops the functions with the
 * most calls for their length, until the rest fit. A drop holds for all threads, and for the rest
 * of the recording. Calls of kept functions are the user's choice, and spend nothing.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* The thread is locked. A call of a function that may be dropped has ended. */
void qp_budget_count(struct qp_thread *thread, uintptr_t function, uint64_t ticks);
/* Before a site's entry is recorded. It may drop the function. */
void qp_budget_before_call(struct qp_thread *thread, uintptr_t function);
/* The next thread to get this state goes on with its tally, so that short threads add up. */
void qp_budget_end_thread(struct qp_thread *thread);
/* As the thread takes a route: a new recorder is not bound by what an earlier one saw. */
void qp_budget_restart(struct qp_thread *thread);
