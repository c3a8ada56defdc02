/*
 * Memory in small pieces, for stacks and fibers, of which there may be more than a process can
 * have mappings. It takes no lock. A small piece is never unmapped, so it can always be read.
 */
#pragma once
#include <stddef.h>

#define QP_SLAB_LEAST 128

/* `size` is a power of two, from QP_SLAB_LEAST up. The memory is not cleared. NULL on failure. */
void *qp_slab_take(size_t size);
void qp_slab_give_back(void *piece, size_t size);
