/*
 * What an exception does to the open calls. g++ calls the exit hook of each function that one
 * leaves, and clang++ calls none. Either way those calls end as incomplete, where the exception
 * left them. The thread is locked.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* The frame at `sp` is about to run clean-up code, and perhaps a handler after it. */
void qp_unwinding_land(struct qp_thread *thread, uintptr_t sp);
/* Its handler begins. */
void qp_unwinding_catch(struct qp_thread *thread, uintptr_t sp);

/*
 * After a landing that leads to a handler. With a static C++ library no wrapper sees the handler
 * begin. So until it has, each event must call qp_unwinding_poll(), as must an exception's
 * deletion.
 */
void qp_unwinding_expect_catch(struct qp_thread *thread, uintptr_t sp, const void *exception,
			       bool may_be_seen);
void qp_unwinding_poll(struct qp_thread *thread, const void *deleted);
