/*
 * How much stack a caller holds at a call, by its return address. The call's arguments lie within
 * that. Threads and signal handlers share this cache, each of whose entries is one word.
 */
#pragma once
#include "runtime/hooks/system/system.h"

#define QP_CALLER_FRAMES 4096
/* An entry has the address above these bits. In them is where the frame ends, or 0. */
#define QP_CALLER_FRAME_BITS 16
#define QP_CALLER_FRAME_FROM_FRAME_POINTER 1
#define QP_CALLER_FRAME_FROM_SP 2

extern uint64_t qp_caller_frames[QP_CALLER_FRAMES] __attribute__((visibility("hidden")));

/* False if it is yet to be learnt. `*size` is SIZE_MAX where the caller's tables do not tell. */
static inline bool qp_caller_frames_find(uintptr_t return_address, uintptr_t sp,
					 uintptr_t frame_pointer, size_t *size)
{
	uint64_t entry = QP_LOAD(qp_caller_frames[return_address % QP_CALLER_FRAMES]);
	uintptr_t base = entry & QP_CALLER_FRAME_FROM_FRAME_POINTER ? frame_pointer : sp;
	uint16_t rule = (uint16_t)entry;
	*size = rule ? base + (rule & -sizeof(sp)) - sp : SIZE_MAX;
	return entry >> QP_CALLER_FRAME_BITS == return_address / QP_CALLER_FRAMES;
}

void qp_caller_frames_learn(uintptr_t return_address);
/* When other code may come to lie at the same addresses. */
void qp_caller_frames_forget(void);
