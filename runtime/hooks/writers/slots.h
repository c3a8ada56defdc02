/* Slots, the short numbers that stand for functions within a chunk, and lists of open calls. */
#pragma once
#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/thread/known.h"

/* The most that qp_slots_of() writes. */
#define QP_SLOT_ROOM (2 * QP_PACKED_RECORD_ROOM + 3 * QP_MAX_LABEL)

/* Defines the function in the chunk, if need be, and returns its slot. */
uint32_t qp_slots_of(struct qp_thread *thread, uintptr_t function);

/* Of a deep stack only the innermost calls are listed. Returns the frame below them. */
const struct qp_frame *qp_slots_last_unlisted(const struct qp_stack *stack);
/* The most that qp_slots_encode_context() writes now. */
size_t qp_slots_context_room(const struct qp_thread *thread);
/* Writes the time, which stack runs, and what is open on it; but not those functions' names. */
void qp_slots_encode_context(struct qp_thread *thread);
