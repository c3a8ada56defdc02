#include "runtime/hooks/file/slots.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/hooks/file/spool.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define SPARE_SLOTS 4
/* The room is a hole in the spool, but for its start, which needs no call to madvise(). */
#define ROOM_SIZE (UINT64_C(1) << 30)
#define ROOM_RESERVED (UINT64_C(16) << 20)
/* The most that the room takes of a limit on the address space. */
#define ROOM_SHARE 16

/* The first page of the room, which sandboxed processes share. */
struct room {
	uint64_t used, reserved, size;
};

static struct room *room;
static uint64_t room_mapped;
/* These stay mapped, which saves a page fault for each page of each chunk. */
static void *spares[QP_SLOT_SIZES][SPARE_SLOTS];

/* A slot ends with its offset in units of QP_BLOCK_ALIGNMENT, or with 0 if it is in the room. */
typedef uint64_t slot_index;

static unsigned order_of(size_t block_size)
{
	unsigned order = 0;
	while ((size_t)QP_BLOCK_ALIGNMENT << order < block_size)
		order++;
	return order;
}

static size_t slot_size(unsigned order)
{
	return (size_t)QP_BLOCK_ALIGNMENT << order;
}

static slot_index *index_of(void *slot, unsigned order)
{
	return (slot_index *)((char *)slot + slot_size(order)) - 1;
}

size_t qp_slot_block_size(size_t least)
{
	return QP_MIN(qp_io_whole_pages(least + sizeof(slot_index)), QP_MAX_CHUNK_SIZE) -
	       sizeof(slot_index);
}

/* Unlike a write, madvise() fails with an error if the disk is full. */
static void *take_from_room(size_t size)
{
	if (!room || QP_LOAD(room->used) + size > room_mapped)
		return NULL;
	uint64_t end = QP_ADD(room->used, size);
	void *slot = (char *)room + end - size;
	if (end <= room_mapped && qp_make_writable(slot, size) &&
	    (end <= room->reserved ||
	     qp_syscall(SYS_madvise, slot, size, MADV_POPULATE_WRITE) == 0))
		return slot;
	QP_SWAP_IF(room->used, end, end - size);
	return NULL;
}

static int64_t find_offset(int fd, unsigned order)
{
	for (size_t i = 0; i < QP_FREE_SLOTS; i++) {
		uint32_t index = QP_LOAD(qp_spool->free_slots[order][i]);
		if (index && QP_SWAP_IF(qp_spool->free_slots[order][i], index, 0))
			return (int64_t)index * QP_BLOCK_ALIGNMENT;
	}
	return qp_io_extend(fd, &qp_spool->end, slot_size(order));
}

static void list_as_free(uint32_t index, unsigned order)
{
	for (size_t i = 0; i < QP_FREE_SLOTS; i++)
		if (QP_SWAP_IF(qp_spool->free_slots[order][i], 0, index))
			return;
}

static void *map_slot(unsigned order, int *error)
{
	int fd = qp_spool_descriptor();
	int64_t offset = fd < 0 ? fd : find_offset(fd, order);
	*error = offset < 0 ? (int)offset : -ENOMEM;
	if (offset < 0)
		return NULL;
	void *slot = qp_map(fd, offset, slot_size(order), PROT_READ | PROT_WRITE, MAP_SHARED);
	if (!slot) {
		list_as_free(offset / QP_BLOCK_ALIGNMENT, order);
		return NULL;
	}
	qp_syscall(SYS_madvise, slot, slot_size(order), MADV_DONTDUMP);
	*index_of(slot, order) = offset / QP_BLOCK_ALIGNMENT;
	return slot;
}

static void *take_spare(unsigned order)
{
	void *slot = NULL;
	for (size_t i = 0; i < SPARE_SLOTS && !slot; i++)
		slot = __atomic_exchange_n(&spares[order][i], NULL, __ATOMIC_ACQUIRE);
	return slot;
}

void *qp_slot_take(size_t size, int *error)
{
	unsigned order = order_of(size);
	void *slot = take_spare(order);
	*error = -EPERM;
	if (!slot && !qp_is_sandboxed())
		slot = map_slot(order, error);
	/* The filter may have come meanwhile. */
	return slot || !qp_is_sandboxed() ? slot : take_from_room(slot_size(order));
}

static void release(void *slot, unsigned order)
{
	if (*index_of(slot, order))
		list_as_free(*index_of(slot, order), order);
	qp_unmap(slot, slot_size(order));
}

void qp_slot_free(void *block, size_t size)
{
	unsigned order = order_of(size);
	for (size_t i = 0; i < SPARE_SLOTS; i++)
		if (QP_SWAP_IF(spares[order][i], NULL, block))
			return;
	release(block, order);
}

void qp_slot_leave(void *block, size_t size)
{
	qp_unmap(block, slot_size(order_of(size)));
}

void qp_slots_release(void)
{
	for (unsigned order = 0; order < QP_SLOT_SIZES; order++)
		for (void *slot; (slot = take_spare(order));)
			release(slot, order);
	/* What was taken from the room has been unmapped piece by piece. */
	room = NULL;
}

void qp_slots_forget_parent(void)
{
	for (unsigned order = 0; order < QP_SLOT_SIZES; order++)
		for (void *slot; (slot = take_spare(order));)
			qp_unmap(slot, slot_size(order));
}

/* A quarter of what a limit on the size of files allows is left for other slots. */
static uint64_t add_room(int fd)
{
	uint64_t limit = qp_file_size_limit() / 4 * 3, end = QP_LOAD(qp_spool->end);
	uint64_t size = limit > end ? QP_MIN(limit - end, ROOM_SIZE) : 0;
	size -= size % qp_io_page_size;
	if (size <= qp_io_page_size)
		return 0;
	uint64_t offset = QP_ADD(qp_spool->end, size) - size;
	if (qp_io_reserve(fd, offset + size - qp_io_page_size, qp_io_page_size) != 0)
		return 0;
	struct room new_room = { qp_io_page_size, QP_MIN(size, ROOM_RESERVED), size };
	while (new_room.reserved && qp_io_reserve(fd, offset, new_room.reserved) != 0)
		new_room.reserved = new_room.reserved / 4 / qp_io_page_size * qp_io_page_size;
	if (qp_io_write(fd, offset, &new_room, sizeof(new_room)))
		return 0;
	QP_STORE(qp_spool->room, offset / QP_BLOCK_ALIGNMENT);
	return offset;
}

void qp_slots_prepare_for_sandbox(void)
{
	int fd = room ? -1 : qp_spool_descriptor();
	if (fd < 0)
		return;
	struct rlimit space = { RLIM_INFINITY, RLIM_INFINITY };
	qp_syscall(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
	uint64_t offset = (uint64_t)QP_LOAD(qp_spool->room) * QP_BLOCK_ALIGNMENT;
	uint64_t size = QP_MIN(ROOM_SIZE, space.rlim_cur / ROOM_SHARE);
	struct room present = { 0 };
	if (offset)
		qp_io_read(fd, &present, sizeof(present), offset);
	if (present.used >= QP_MIN(present.size, size) / 2) {
		if (!(offset = add_room(fd)))
			return;
		qp_io_read(fd, &present, sizeof(present), offset);
	}
	/* Under mlockall(), a mapping must at first fit in the limit on locked memory. */
	for (size = QP_MIN(size, present.size); size >= qp_io_page_size; size /= 2) {
		struct room *mapped = qp_reserve(fd, offset, size, MAP_SHARED);
		if (mapped && qp_make_writable(mapped, qp_io_page_size)) {
			qp_syscall(SYS_madvise, mapped, size, MADV_DONTDUMP);
			/* Reading ahead would clear megabytes in one page fault. */
			qp_syscall(SYS_madvise, mapped, size, MADV_RANDOM);
			room_mapped = size;
			QP_STORE(room, mapped);
			return;
		}
		qp_unmap(mapped, size);
	}
}
