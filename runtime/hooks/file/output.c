#include "runtime/hooks/file/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

/*
 * The spool counts the writers that are at work on the file. One that finds the file changed sets
 * `broken_ns`, which turns new writers away. Whoever then finds none at work restarts the file.
 */
#define RESTARTING UINT32_MAX
/* How long an ordinary thread waits for a restart, rather than leave its chunk in the spool. */
#define MAX_WAIT_NS (100 * QP_MS)
#define PAUSE_NS (100 * QP_US)
/* A writer that is at work for this long is taken to have been killed. */
#define OVERDUE_NS (2 * QP_SECOND)

char qp_output_path[PATH_MAX];
static struct qp_descriptor descriptor = { .fd = -1 };

static int borrow(struct stat *status)
{
	return qp_io_borrow(&descriptor, qp_output_path, qp_spool->file_id, status);
}

static int write_header(int fd, bool is_finished)
{
	static const char padding[QP_SPOOL_PATH_OFFSET];
	union {
		struct qp_file_header header;
		char bytes[sizeof(padding)];
	} block = { .bytes = "" };
	block.header = qp_spool->header.file;
	if (!is_finished)
		block.header.end = QP_FILE_UNFINISHED;
	const char *spool = is_finished ? padding : qp_spool_path();
	return qp_io_write_parts(fd, 0, (struct iovec){ &block, sizeof(block) },
				 (struct iovec){ (void *)spool, strlen(spool) + 1 });
}

/* The magic number comes first, so that a file with bytes and no magic is never one of ours. */
static int begin_empty(int fd)
{
	struct qp_file_header *header = &qp_spool->header.file;
	header->id = qp_io_new_id();
	header->end = qp_spool->next_place = qp_io_page_size;
	int error = qp_io_page_size > qp_file_size_limit() ? -EFBIG : write_header(fd, false);
	return error ? error : (int)qp_syscall(SYS_ftruncate, fd, qp_io_page_size);
}

static int ensure_place(int fd, struct qp_place *place, uint32_t size)
{
	if (qp_place_is_valid(*place, &qp_spool->header))
		return 0;
	uint64_t whole = qp_io_whole_pages(size), *end = &qp_spool->header.file.end;
	int64_t offset = qp_io_extend(fd, &qp_spool->next_place, whole);
	if (offset < 0)
		return (int)offset;
	for (uint64_t seen; (seen = QP_LOAD(*end)) < offset + whole;)
		QP_SWAP_IF(*end, seen, offset + whole);
	struct qp_place reserved = { offset / QP_BLOCK_ALIGNMENT, qp_spool->header.generation };
	__atomic_store(place, &reserved, __ATOMIC_RELEASE);
	return 0;
}

/* Another thread may be adding to the chunk. */
static int put_chunk(int fd, void *block)
{
	struct qp_chunk *chunk = block;
	int error = ensure_place(fd, &chunk->place, chunk->size);
	struct qp_chunk head = *chunk;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	head.used = QP_MIN(head.used, head.size - sizeof(head));
	return error ? error
		     : qp_io_write_parts(fd, qp_place_offset(head.place),
					 (struct iovec){ &head, sizeof(head) },
					 (struct iovec){ chunk->bytes, head.used });
}

static int put_process(int fd, void *block)
{
	struct qp_file_process *process = block;
	int error = ensure_place(fd, &process->place, process->block.size);
	return error ? error
		     : qp_io_write(fd, qp_place_offset(process->place), process, sizeof(*process));
}

static bool has_our_header(int fd)
{
	struct qp_file_header header;
	qp_io_read(fd, &header, sizeof(header), 0);
	return header.id == qp_spool->header.file.id;
}

/* A write that was under way as the file was emptied leaves a hole at its start. */
static bool was_emptied(int fd, const struct stat *status)
{
	uint64_t magic;
	qp_io_read(fd, &magic, sizeof(magic), 0);
	size_t size = QP_MIN((size_t)status->st_size, sizeof(magic));
	return !magic || (status->st_size < (off_t)qp_io_page_size &&
			  memcmp(&magic, QP_FILE_MAGIC, size) == 0);
}

/* After a chroot() the path means something else, and the spool is not at its path either. */
static bool was_moved(bool is_deleted)
{
	struct stat status;
	int error = qp_io_stat(qp_output_path, &status);
	bool differs = error ? error == -ENOENT : !qp_file_id_matches(qp_spool->file_id, &status);
	return differs && !qp_spool->ignores_path && (is_deleted || qp_spool_is_at_its_path());
}

/* Returns a descriptor, or -ESTALE if the file is not as the writers left it. */
static int open_unchanged(void)
{
	uint64_t end = QP_LOAD(qp_spool->header.file.end);
	struct stat status;
	int fd = borrow(&status);
	if (was_moved(fd >= 0 && !status.st_nlink) ||
	    (fd >= 0 && ((uint64_t)status.st_size < end || !has_our_header(fd))))
		return -ESTALE;
	return fd;
}

/* If no new file can be had at the path, the recording goes on in the one that was moved. */
static bool follow_path(mode_t mode)
{
	int fd = qp_io_create(qp_output_path, 0, mode);
	struct stat status;
	bool is_usable = fd >= 0 && qp_syscall(SYS_fstat, fd, &status) == 0 &&
			 S_ISREG(status.st_mode) && (!status.st_size || has_our_header(fd));
	if (is_usable)
		qp_spool->file_id = qp_file_id_of(&status);
	qp_spool->ignores_path = !is_usable;
	qp_close(fd);
	return is_usable;
}

static int restart(void)
{
	struct stat status;
	int fd = borrow(&status);
	if (was_moved(fd >= 0 && !status.st_nlink) &&
	    !follow_path(fd < 0 ? 0666 : status.st_mode) && open_unchanged() >= 0)
		return 0;
	/* It may have been moved once more. */
	fd = borrow(&status);
	if (fd < 0)
		return was_moved(false) ? -EAGAIN : fd;
	bool is_empty = was_emptied(fd, &status);
	if (!is_empty && !has_our_header(fd))
		return -EEXIST;
	qp_spool->header.file.flags |= QP_FILE_RESTARTED;
	qp_spool->header.generation++;
	if (!is_empty) {
		/* No new block may seem to be the rest of a chunk that was cut. */
		qp_spool->header.file.end = status.st_size;
		qp_spool->next_place = qp_io_whole_pages(status.st_size) + QP_MAX_CHUNK_SIZE;
	}
	int error = is_empty ? begin_empty(fd) : write_header(fd, false);
	/* Without these the calls are still worth having. */
	if (!error && !qp_spool_for_each(QP_NAMES_MAGIC, put_chunk, fd))
		qp_spool_for_each(QP_PROCESS_MAGIC, put_process, fd);
	return error;
}

static int try_restart(uint64_t broken_ns)
{
	uint64_t now_ns = qp_time_ns(CLOCK_MONOTONIC);
	if (!QP_SWAP_IF(qp_spool->writers, 0, RESTARTING)) {
		if (now_ns < broken_ns + OVERDUE_NS ||
		    !QP_SWAP_IF(qp_spool->broken_ns, broken_ns, now_ns))
			return -EAGAIN;
		QP_STORE(qp_spool->writers, RESTARTING);
	}
	int error = QP_LOAD(qp_spool->broken_ns) ? restart() : 0;
	if (!error)
		QP_STORE(qp_spool->broken_ns, 0);
	QP_STORE(qp_spool->writers, 0);
	return error;
}

/* False during a restart, and for a writer that was overdue and is no longer counted. */
static bool count_writer(int change)
{
	for (uint32_t seen;
	     (seen = QP_LOAD(qp_spool->writers)) != RESTARTING && (seen || change > 0);)
		if (QP_SWAP_IF(qp_spool->writers, seen, seen + change))
			return true;
	return false;
}

static int try_entering(void)
{
	uint64_t broken_ns = QP_LOAD(qp_spool->broken_ns);
	int error = broken_ns ? try_restart(broken_ns) : 0;
	if (error)
		return error;
	bool is_counted = count_writer(1);
	int fd = is_counted ? open_unchanged() : -EAGAIN;
	if (fd == -ESTALE)
		QP_SWAP_IF(qp_spool->broken_ns, 0, qp_time_ns(CLOCK_MONOTONIC));
	if (fd < 0 && is_counted)
		count_writer(-1);
	return fd;
}

/* Returns a descriptor. Until leave(), no restart makes a place void. */
static int enter(void)
{
	for (unsigned tries = 1; !qp_is_sandboxed(); tries++) {
		int fd = try_entering();
		if (fd != -ESTALE && fd != -EAGAIN)
			return fd;
		/* The second try restarts the file, unless another writer is at work. */
		if (tries == 1)
			continue;
		uint64_t broken_ns = QP_LOAD(qp_spool->broken_ns);
		if (tries > MAX_WAIT_NS / PAUSE_NS || qp_is_real_time() ||
		    (broken_ns && qp_time_ns(CLOCK_MONOTONIC) > broken_ns + MAX_WAIT_NS))
			return -EAGAIN;
		qp_sleep(PAUSE_NS);
	}
	return -EPERM;
}

static int leave(int error)
{
	count_writer(-1);
	return error;
}

int qp_output_place_chunk(struct qp_chunk *chunk, struct qp_file_process *process)
{
	int fd = enter();
	if (fd < 0)
		return fd;
	int error =
		qp_place_is_valid(process->place, &qp_spool->header) ? 0 : put_process(fd, process);
	return leave(error ? error : ensure_place(fd, &chunk->place, chunk->size));
}

int qp_output_write_chunk(struct qp_chunk *chunk, uint32_t written)
{
	int fd = enter();
	if (fd < 0)
		return fd;
	if (!written || !qp_place_is_valid(chunk->place, &qp_spool->header))
		return leave(put_chunk(fd, chunk));
	uint64_t offset = qp_place_offset(chunk->place);
	int error = qp_io_write(fd, offset + sizeof(*chunk) + written, chunk->bytes + written,
				chunk->used - written);
	return leave(error ? error : qp_io_write(fd, offset, chunk, sizeof(*chunk)));
}

int qp_output_write_process(struct qp_file_process *process)
{
	int fd = enter();
	if (fd < 0)
		return fd;
	int error = write_header(fd, false);
	return leave(error ? error : put_process(fd, process));
}

static void adopt(int fd, const struct qp_file_header *header)
{
	struct stat status = { 0 };
	qp_syscall(SYS_fstat, fd, &status);
	qp_spool->file_id = qp_file_id_of(&status);
	qp_spool->ignores_path = false;
	qp_spool->header.file = *header;
	qp_spool->next_place = qp_io_whole_pages(status.st_size);
}

int qp_output_begin(int fd, const struct qp_file_header *header)
{
	adopt(fd, header);
	return header->id ? write_header(fd, false) : begin_empty(fd);
}

void qp_output_resume(int fd, struct qp_file_header header)
{
	qp_file_header_update(&header, &qp_spool->header);
	/* Other runs may have joined since the header was written. */
	memcpy(header.runs, qp_spool->header.file.runs, sizeof(header.runs));
	adopt(fd, &header);
}

int qp_output_finish(void)
{
	QP_STORE(qp_spool->writers, 0);
	int fd = enter();
	if (fd < 0)
		return fd;
	int error = qp_spool_for_each(QP_PROCESS_MAGIC, put_process, fd);
	if (!error)
		error = qp_spool_for_each(QP_CHUNK_MAGIC, put_chunk, fd);
	if (!error && qp_spool->header.file.flags & QP_FILE_RESTARTED)
		error = qp_spool_for_each(QP_NAMES_MAGIC, put_chunk, fd);
	int header_error = write_header(fd, !error);
	return leave(error ? error : header_error);
}

/* The lock tells the readers and writers that know of no spool that the file is in use. */
void qp_output_reopen(void)
{
	struct stat status;
	if (!count_writer(1))
		return;
	qp_syscall(SYS_flock, borrow(&status), LOCK_SH | LOCK_NB);
	leave(0);
}

void qp_output_close(void)
{
	qp_io_drop(&descriptor);
}
