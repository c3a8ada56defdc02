/*
 * Mapped room in the spool, for one block each. A slot is used again once its block has moved to
 * the QPROF_FILE, so the spool stays as small as the open chunks are. Nothing here takes a lock.
 */
#pragma once
#include <stddef.h>

/* The size of a block that holds `least` bytes, or else the largest. */
size_t qp_slot_block_size(size_t least);
/* `size` is such a size. The block's magic number is 0. NULL, and `*error`, if there is no room. */
void *qp_slot_take(size_t size, int *error);
void qp_slot_free(void *block, size_t size);
/* The block stays in the spool, for the last process or a reader to take from there. */
void qp_slot_leave(void *block, size_t size);

/* Maps much room at once, from which slots can be taken with no descriptor. */
void qp_slots_prepare_for_sandbox(void);
/* Hands the slots that this process has kept for its own use to the others. */
void qp_slots_release(void);
void qp_slots_forget_parent(void);
