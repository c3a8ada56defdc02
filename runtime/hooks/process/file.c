#include "runtime/hooks/process/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/hooks/process/process.h"
#include "tracepoints/module_key.h"

/* "HASH:PATH". Tells children that the QPROF_FILE with this hash was begun, and where it is. */
#define BEGUN_VARIABLE "QPROF_FILE_BEGUN"
#define HASH_LENGTH sizeof("0123456789abcdef")
#define MAX_LOCK_WAIT_NS (2 * QP_SECOND)

static struct {
	char path[PATH_MAX];
	struct qp_descriptor descriptor;
	struct qp_file_header *header;
	struct qp_process_block *process;
	size_t page_size;
} file;

static bool may_grow_to(uint64_t size)
{
	if (size <= qp_file_size_limit())
		return true;
	errno = EFBIG;
	return false;
}

/* A write to a mapped hole would kill the program when the disk is full. */
static bool reserve(int fd, uint64_t offset, size_t size)
{
	static const char zeroes[QP_BLOCK_ALIGNMENT];
	if (!may_grow_to(offset + size))
		return false;
	if (syscall(SYS_fallocate, fd, 0, offset, size) == 0)
		return true;
	if (errno != EOPNOTSUPP)
		return false;
	for (size_t done = 0; done < size;) {
		long written = syscall(SYS_pwrite64, fd, zeroes,
				       QP_MIN(sizeof(zeroes), size - done), offset + done);
		if (written <= 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

/* The magic comes first, so that a file with bytes and no magic is never one of ours. */
static bool write_header(int fd)
{
	struct qp_file_header header = {
		.version = QP_PACKED_VERSION,
		.size = file.page_size,
		.end = file.page_size,
		.epoch_ns = qp_time_ns(CLOCK_REALTIME) - qp_time_ns(CLOCK_MONOTONIC),
	};
	memcpy(header.magic, QP_FILE_MAGIC, sizeof(header.magic));
	gethostname(header.host, sizeof(header.host) - 1);
	return may_grow_to(file.page_size) && ftruncate(fd, 0) == 0 &&
	       pwrite(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       reserve(fd, sizeof(header), file.page_size - sizeof(header));
}

/* Another writer or a reader has the file to itself only for a moment. */
static bool lock_shared(int fd)
{
	uint64_t give_up_ns = qp_time_ns(CLOCK_MONOTONIC) + MAX_LOCK_WAIT_NS;
	while (flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		if (qp_time_ns(CLOCK_MONOTONIC) > give_up_ns)
			return false;
		qp_sleep(QP_MS);
	}
	return true;
}

/* Every writer holds a shared lock for as long as it has the file mapped. */
static const char *begin_or_join(int fd, bool is_begun)
{
	struct stat status;
	struct qp_file_header header = { 0 };
	if (fd < 0 || fstat(fd, &status) != 0)
		return strerror(fd < 0 ? -fd : errno);
	if (!S_ISREG(status.st_mode))
		return "it is not a regular file";
	if (pread(fd, &header, sizeof(header), 0) > 0 &&
	    memcmp(header.magic, QP_FILE_MAGIC, sizeof(header.magic)) != 0)
		return "it holds something other than a recording, and is not overwritten";

	bool starts_afresh = !is_begun || !status.st_size;
	if (starts_afresh && flock(fd, LOCK_EX | LOCK_NB) == 0 && !write_header(fd))
		return strerror(errno);
	if (!lock_shared(fd) || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.version != QP_PACKED_VERSION)
		return "another program is using it";
	file.header = qp_map(fd, 0, file.page_size, PROT_READ | PROT_WRITE, MAP_SHARED);
	return file.header ? NULL : strerror(errno);
}

bool qp_file_open(const char *path)
{
	char begun[HASH_LENGTH + PATH_MAX];
	snprintf(begun, sizeof(begun), "%016lx:", qp_module_key(path, strlen(path)));
	const char *inherited = getenv(BEGUN_VARIABLE);
	bool is_begun = inherited && strncmp(inherited, begun, HASH_LENGTH) == 0;
	if (is_begun)
		path = inherited + HASH_LENGTH;

	file.page_size = (size_t)getpagesize();
	int fd = qp_open(path, O_RDWR | O_CREAT);
	const char *obstacle = begin_or_join(fd, is_begun);
	if (obstacle) {
		QP_SAY("cannot record to ", path, ": ", obstacle,
		       "; set QPROF_FILE to another path");
		qp_close(fd);
		return false;
	}
	file.descriptor = qp_descriptor_keep(fd);
	if (realpath(path, file.path) && !is_begun) {
		memcpy(begun + HASH_LENGTH, file.path, strlen(file.path) + 1);
		setenv(BEGUN_VARIABLE, begun, true);
	}
	return true;
}

void qp_file_forget_parent(void)
{
	file.process = NULL;
}

struct qp_process_block *qp_file_process(void)
{
	return QP_LOAD(file.process);
}

void qp_file_count_loss(uint64_t events)
{
	QP_ADD(file.header->lost_events, events);
}

static void *map_new_block(int fd, size_t size)
{
	uint64_t offset = QP_LOAD(file.header->end);
	while (!QP_SWAP_IF(file.header->end, offset, offset + size))
		offset = QP_LOAD(file.header->end);
	if (!reserve(fd, offset, size)) {
		QP_SWAP_IF(file.header->end, offset + size, offset);
		return NULL;
	}
	void *block = qp_map(fd, offset, size, PROT_READ | PROT_WRITE, MAP_SHARED);
	if (block)
		qp_process_keep_from_children(block, size);
	return block;
}

static void *take_block(size_t size)
{
	static bool has_complained;
	struct qp_descriptor descriptor = file.descriptor;
	bool was_closed = !qp_descriptor_is_intact(&descriptor);
	if (was_closed)
		descriptor.fd = qp_open(file.path, O_RDWR);
	void *block = NULL;
	if (!was_closed || qp_descriptor_is_intact(&descriptor))
		block = map_new_block(descriptor.fd, size);
	if (!block && QP_SWAP_IF(has_complained, false, true))
		QP_SAY("cannot add to ", file.path, ", so events are being lost: ",
		       errno == ENOSPC || errno == EDQUOT || errno == EFBIG
			       ? "there is no room"
			       : "the program can no longer open or map it");
	if (was_closed)
		qp_close(descriptor.fd);
	return block;
}

static void add_process_block(void)
{
	struct qp_process_block *block = take_block(file.page_size);
	if (!block)
		return;
	*block = qp_process.control->process;
	block->size = file.page_size;
	block->lost_events = 0;
	if (QP_SWAP_IF(file.process, NULL, block))
		QP_STORE(block->magic, QP_PROCESS_MAGIC);
	else
		qp_unmap(block, file.page_size);
}

struct qp_chunk *qp_file_take_chunk(size_t size)
{
	if (!qp_file_process())
		add_process_block();
	size = (size + file.page_size - 1) / file.page_size * file.page_size;
	struct qp_chunk *chunk = take_block(size);
	if (chunk)
		chunk->size = size;
	return chunk;
}

void qp_file_seal_chunk(struct qp_chunk *chunk)
{
	uint32_t used = QP_MIN(chunk->used, chunk->size - sizeof(*chunk));
	QP_STORE(chunk->checked, 0);
	QP_STORE(chunk->checksum, qp_batch_checksum(&chunk->header, chunk->bytes, used));
	QP_STORE(chunk->checked, used);
}

void qp_file_close_chunk(struct qp_chunk *chunk, size_t size)
{
	qp_unmap(chunk, size);
}

void qp_file_before_sandbox(void)
{
	if (file.header && qp_process.control->has_calls && !qp_file_process())
		add_process_block();
}
