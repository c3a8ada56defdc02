/*
 * The fibers of the process that are switched out, ordered by their stack pointers, so that any
 * thread can find the one that an address belongs to. It takes no lock: a fiber belongs to the one
 * caller that got it out.
 */
#pragma once
#include "runtime/hooks/thread/stack.h"

/*
 * Parks a copy of the stack. Returns a stack that the caller must end, or NULL: one that was
 * parked at the same place, and so is overwritten, or for lack of memory this one.
 */
struct qp_stack *qp_parked_add(struct qp_stack *stack);
/* The fiber that fits `sp` best, if it fits better than `rival`. Otherwise NULL. */
struct qp_stack *qp_parked_take(uintptr_t sp, struct qp_fit rival);
/* Any fiber that is parked in that memory, or NULL. */
struct qp_stack *qp_parked_take_from(struct qp_range memory);
