/*
 * Gives events their time. An event that takes the general way is stamped as its hook is entered,
 * so whatever the hook then spends falls after it, where a STALL record accounts for it.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Events happen now from here on. */
void qp_timing_read_clock(struct qp_thread *thread);
/* As a hook is entered: the same, and its work counts from now. */
void qp_timing_begin(struct qp_thread *thread);
/* Moves the stream's time to the event's. What this writes fits in a chunk's slack. */
void qp_timing_advance(struct qp_thread *thread);

/* Whether the hook has worked for long enough to say so. If so, events happen now from here on. */
bool qp_timing_has_stalled(struct qp_thread *thread);
/* Accounts for the work up to the stream's time. */
void qp_timing_encode_stall(struct qp_thread *thread);
