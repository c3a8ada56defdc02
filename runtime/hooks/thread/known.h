/* A thread's cache of what it knows of functions, by address. It is emptied when the gate changes.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* The function's entry, or the empty one where it belongs. */
static inline struct qp_known *qp_known_probe(struct qp_thread *thread, uintptr_t function)
{
	struct qp_known *known = &thread->known[function / 16 % QP_CACHE_BUCKETS];
	if (QP_UNLIKELY(known->function != function))
		while (known->function && (++known)->function != function)
			continue;
	return known;
}

/* Valid until the next call of any of these, or until the stream makes room. */
struct qp_known *qp_known_get(struct qp_thread *thread, uintptr_t function);
void qp_known_forget(struct qp_thread *thread);
/* For a new chunk: forgets only the slots. */
void qp_known_undefine(struct qp_thread *thread);
