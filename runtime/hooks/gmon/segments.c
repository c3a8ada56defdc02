#include "runtime/hooks/gmon/segments.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/system/system.h"

#define HEAD_SIZE offsetof(struct qp_counts, entries)
#define SEGMENT_COUNT (QP_COUNTS_ENTRIES / QP_SEGMENT_ENTRIES)
#define ENTRIES_SIZE (QP_SEGMENT_ENTRIES * sizeof(struct qp_count))
/* A segment's mapping starts this far before its first entry, at a page of the memfd. */
#define LEAD_SIZE (HEAD_SIZE % QP_MAX_PAGE_SIZE)
#define SEGMENT_SIZE (LEAD_SIZE + ENTRIES_SIZE)

struct qp_counts *qp_counts;
struct qp_count *qp_segments[SEGMENT_COUNT];

static struct qp_descriptor memfd = { .fd = -1 };

/* Once the program has closed the memfd no recorder can read the table, so any memory will do. */
static char *map(uint64_t offset, size_t size)
{
	char *memory = qp_descriptor_is_intact(&memfd)
			       ? qp_reserve(memfd.fd, offset, size, MAP_SHARED)
			       : qp_reserve(-1, 0, size, MAP_PRIVATE | MAP_ANONYMOUS);
	if (!memory || !qp_make_writable(memory, size)) {
		qp_unmap(memory, size);
		return NULL;
	}
	qp_syscall(SYS_madvise, memory, size, MADV_DONTDUMP);
	return memory;
}

struct qp_count *qp_segments_add_entry(uint32_t index)
{
	uint32_t number = index / QP_SEGMENT_ENTRIES;
	char *memory = QP_LOAD(qp_segments[number])
			       ? NULL
			       : map(HEAD_SIZE - LEAD_SIZE + number * ENTRIES_SIZE, SEGMENT_SIZE);
	if (memory && !QP_SWAP_IF(qp_segments[number], NULL, (void *)(memory + LEAD_SIZE)))
		qp_unmap(memory, SEGMENT_SIZE);
	return qp_segments_entry(index);
}

void qp_segments_before_sandbox(void)
{
	for (uint32_t number = 0; memfd.fd >= 0 && number < SEGMENT_COUNT; number++)
		qp_segments_add_entry(number * QP_SEGMENT_ENTRIES);
}

static bool create_memfd(void)
{
	int fd = qp_file_size_limit() < sizeof(struct qp_counts)
			 ? -1
			 : (int)qp_syscall(SYS_memfd_create, QP_COUNTS_NAME,
					   MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd >= 0 && qp_syscall(SYS_ftruncate, fd, sizeof(struct qp_counts)) == 0 &&
	    qp_syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		memfd = qp_descriptor_keep(fd);
	else
		qp_close(fd);
	return memfd.fd >= 0;
}

static void release(void)
{
	if (qp_descriptor_is_intact(&memfd))
		qp_close(memfd.fd);
	memfd = (struct qp_descriptor){ .fd = -1 };
	for (uint32_t number = 0; number < SEGMENT_COUNT; number++) {
		if (qp_segments[number])
			qp_unmap((char *)qp_segments[number] - LEAD_SIZE, SEGMENT_SIZE);
		qp_segments[number] = NULL;
	}
	qp_unmap(qp_counts, HEAD_SIZE);
	qp_counts = NULL;
}

bool qp_segments_create(bool is_shared)
{
	release();
	if (is_shared && !create_memfd())
		return false;
	QP_STORE(qp_counts, (void *)map(0, HEAD_SIZE));
	if (qp_counts && qp_segments_add_entry(0))
		return true;
	release();
	return false;
}
