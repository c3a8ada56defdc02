/* What a thread knows of functions, and how it names them in its stream. */
#pragma once
#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/thread/thread.h"

/* The most that qp_slots_of() writes. */
#define QP_SLOT_ROOM (2 * QP_PACKED_RECORD_ROOM + 3 * QP_MAX_LABEL)

/* The function's entry, or the empty one where it belongs. */
static inline struct qp_known *qp_slots_probe(struct qp_thread *thread, uintptr_t function)
{
	struct qp_known *known = &thread->known[function / 16 % QP_CACHE_BUCKETS];
	if (QP_UNLIKELY(known->function != function))
		while (known->function && (++known)->function != function)
			continue;
	return known;
}

/* Valid until the next call of any of these, or of qp_stream_prepare(). */
struct qp_known *qp_slots_know(struct qp_thread *thread, uintptr_t function);
void qp_slots_forget(struct qp_thread *thread);
/* For a new chunk: forgets only the slots. */
void qp_slots_undefine(struct qp_thread *thread);

/* Defines the function in the chunk, if need be, and returns its slot. */
uint32_t qp_slots_of(struct qp_thread *thread, uintptr_t function);
/* Tells the recording of the function's name and binary, unless the process already has. */
void qp_slots_tell_name(struct qp_thread *thread, uintptr_t function);

/* The most that qp_slots_list_stack() writes now. */
size_t qp_slots_stack_room(const struct qp_thread *thread);
/* Writes which calls are open. Their names are for qp_slots_tell_stack() to tell. */
void qp_slots_list_stack(struct qp_thread *thread);
void qp_slots_tell_stack(struct qp_thread *thread);
