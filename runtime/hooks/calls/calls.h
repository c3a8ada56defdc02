/* Keeps the stack in step with the program's, and records each change. The thread is locked. */
#pragma once
#include "runtime/hooks/thread/thread.h"

void qp_calls_apply(struct qp_thread *thread, const struct qp_action *action);

/* Ends the calls above `frame` as incomplete. */
void qp_calls_unwind_to(struct qp_thread *thread, const struct qp_frame *frame);
/* The same for calls that are found to have ended: they get no time after the last event. */
void qp_calls_unwind_late(struct qp_thread *thread, const struct qp_frame *frame);
