/* The steps that the quick paths of the compiler's hooks and of patched sites share. */
#pragma once
#include "runtime/hooks/thread/thread.h"

#define QP_SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* A handler that comes between these steps runs to its end, and leaves the thread in order. */
static inline bool qp_quick_begin(struct qp_thread *thread, bool is_allowed, uintptr_t sp)
{
	if (QP_UNLIKELY(!is_allowed || thread->busy))
		return false;
	thread->busy = sp;
	QP_SIGNAL_FENCE();
	return true;
}

static inline void qp_quick_end(struct qp_thread *thread)
{
	QP_SIGNAL_FENCE();
	thread->busy = 0;
	QP_SIGNAL_FENCE();
}

/*
 * Sets `*at` to where an event goes that comes `*ticks` after the last. This branches on purpose:
 * a store whose address waits for the counter holds up the program's own loads.
 */
static inline bool qp_quick_stamp(struct qp_thread *thread, uint8_t **at, uint64_t *ticks)
{
	*at = thread->cursor;
	if (QP_UNLIKELY(*at >= thread->quick_limit))
		return false;
	uint64_t now = qp_cpu_counter();
	*ticks = now - thread->last;
	if (QP_UNLIKELY(*ticks >= QP_PACKED_SHORT)) {
		if (QP_UNLIKELY(*ticks >= thread->quick_ticks || now >= thread->deadline))
			return false;
		*at = qp_packed_put_advance(*at, *ticks);
		*ticks %= QP_PACKED_SHORT;
	}
	thread->last = now;
	return true;
}

static inline void qp_quick_commit(struct qp_thread *thread, uint8_t *at)
{
	thread->cursor = at;
	QP_STORE(*thread->used, (uint32_t)(at - thread->base));
}

/* The next entry or exit must say so first, and the limit sends it to the second try. */
static inline void qp_quick_count_excluded(struct qp_thread *thread)
{
	thread->excluded++;
	thread->quick_limit = NULL;
}

/* For a call past `quick_top_limit`, which is where the greatest depth may be reached. */
static inline bool qp_quick_is_excluded_there(const struct qp_thread *thread,
					      const struct qp_known *known)
{
	const struct qp_stack *stack = &thread->stack;
	if (!thread->quick_top_limit || !known->function || known->is_timed ||
	    stack->top + 1 >= stack->frames + stack->capacity)
		return false;
	uint32_t max_depth = thread->settings->max_depth;
	return known->is_hidden || (max_depth && qp_stack_depth(stack) >= max_depth);
}
