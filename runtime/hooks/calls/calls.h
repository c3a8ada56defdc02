/* Keeps the stack in step with the program's, and records each change. The thread is locked. */
#pragma once
#include "runtime/hooks/thread/thread.h"

void qp_calls_apply(struct qp_thread *thread, const struct qp_action *action);

/* Ends the calls above `frame` as incomplete. */
void qp_calls_unwind_to(struct qp_thread *thread, const struct qp_frame *frame);
/* The innermost frame that lives on when the program goes on at `sp`. */
struct qp_frame *qp_calls_frame_at(const struct qp_stack *stack, uintptr_t sp);
/* Says so if another stack runs than the recording last heard of. */
void qp_calls_tell_fiber(struct qp_thread *thread);
