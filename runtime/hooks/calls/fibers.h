/*
 * Follows a thread from stack to stack. A wrapper tells of a switch before it happens. Any other
 * switch is noticed from the stack pointer of the next event, and the time since the last event is
 * then unknown to both stacks. The thread is locked.
 *
 * Nothing says that a fiber has ended. It stays parked until its memory holds another fiber.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

#define QP_NO_FIBER UINT64_MAX

/* Before an event: makes `thread->stack` the stack that it happens on. */
void qp_fibers_follow(struct qp_thread *thread, const struct qp_action *action);

/* The program makes a fiber on this memory. */
void qp_fibers_create(struct qp_thread *thread, struct qp_range memory);

struct qp_jump {
	uintptr_t from_sp, to_sp;
	struct qp_range
		memory; /* what the program says that the new stack is; it may be nonsense */
};

/* The program is about to jump, within its stack or to another. Returns the id of the first. */
uint64_t qp_fibers_jump(struct qp_thread *thread, const struct qp_jump *jump);
/* The program goes on at `sp`, in a context that it saved on the stack `id`, or QP_NO_FIBER. */
void qp_fibers_arrive(struct qp_thread *thread, uintptr_t sp, uint64_t id);
