#include "runtime/hooks/thread/slab.h"

#include "runtime/hooks/system/system.h"

#define SIZE_COUNT 9
#define LARGEST (QP_SLAB_LEAST << (SIZE_COUNT - 1))
/* Slabs double between these sizes, so that a program with no fibers pays for next to none. */
#define FIRST_SLAB ((size_t)16 << 10)
#define LARGEST_SLAB ((size_t)1 << 20)
/* A list's head holds a piece's address, and above it a count of changes against the ABA problem.
 */
#define ONE_CHANGE ((UINT64_C(1) << 48) / QP_SLAB_LEAST)

struct slab {
	size_t size, used;
};

static struct slab *newest;
static uint64_t free_lists[SIZE_COUNT];

static uint64_t *list_for(size_t size)
{
	return &free_lists[__builtin_ctzl(size / QP_SLAB_LEAST)];
}

static void **first_of(uint64_t head)
{
	return (void **)(head % ONE_CHANGE * QP_SLAB_LEAST);
}

static bool replace_first(uint64_t *list, uint64_t head, const void *piece)
{
	uint64_t changes = head - head % ONE_CHANGE + ONE_CHANGE;
	return QP_SWAP_IF(*list, head, changes | (uintptr_t)piece / QP_SLAB_LEAST % ONE_CHANGE);
}

static void *cut(size_t size)
{
	for (;;) {
		struct slab *slab = QP_LOAD(newest);
		size_t end = slab ? QP_ADD(slab->used, size) : 0;
		if (slab && end <= slab->size)
			return (char *)slab + end - size;
		size_t next_size = slab ? QP_MIN(2 * slab->size, LARGEST_SLAB) : FIRST_SLAB;
		struct slab *next = qp_allocate(next_size);
		if (!next)
			return NULL;
		*next = (struct slab){ next_size, .used = QP_SLAB_LEAST };
		if (!QP_SWAP_IF(newest, slab, next))
			qp_unmap(next, next_size);
	}
}

void *qp_slab_take(size_t size)
{
	if (size > LARGEST)
		return qp_allocate(size);
	for (uint64_t *list = list_for(size);;) {
		uint64_t head = QP_LOAD(*list);
		void **piece = first_of(head);
		if (!piece)
			return cut(size);
		if (replace_first(list, head, QP_LOAD(*piece)))
			return piece;
	}
}

void qp_slab_give_back(void *piece, size_t size)
{
	if (size > LARGEST) {
		qp_unmap(piece, size);
		return;
	}
	for (uint64_t *list = list_for(size);;) {
		uint64_t head = QP_LOAD(*list);
		QP_STORE(*(void **)piece, (void *)first_of(head));
		if (replace_first(list, head, piece))
			return;
	}
}
