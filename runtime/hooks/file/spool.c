#include "runtime/hooks/file/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracepoints/module_key.h"

#define ID_SUFFIX_SIZE sizeof(".0123456789abcdef")

_Static_assert(sizeof(struct qp_spool) <= QP_BLOCK_ALIGNMENT, "the first block is one page");

struct qp_spool *qp_spool;

static struct {
	char path[QP_SPOOL_PATH_SIZE - ID_SUFFIX_SIZE];
	struct qp_file_id id;
	struct qp_descriptor descriptor;
	/*
	 * The shared lock is on an open file of its own, which only `pin` refers to. So it lasts
	 * until this process and those forked from it have unmapped that, or have ended.
	 */
	int lock_fd;
	void *pin;
} own = { .descriptor.fd = -1, .lock_fd = -1 };

static bool set_lock(int fd, short type)
{
	return qp_syscall(SYS_fcntl, fd, F_OFD_SETLK, &(struct flock){ .l_type = type }) == 0;
}

const char *qp_spool_path(void)
{
	return own.path;
}

int qp_spool_descriptor(void)
{
	struct stat status;
	return qp_io_borrow(&own.descriptor, own.path, own.id, &status);
}

bool qp_spool_is_at_its_path(void)
{
	struct stat status;
	return qp_io_stat(own.path, &status) == 0 && qp_file_id_matches(own.id, &status);
}

bool qp_spool_can_be_opened(void)
{
	int fd = qp_open(own.path, O_RDWR);
	qp_close(fd);
	return fd >= 0;
}

char *qp_spool_put_fallback(char *at, const char *path)
{
	return qp_io_put_hex(stpcpy(at, "/tmp/.qprof-"), qp_module_key(path, strlen(path)));
}

/* Whoever owns a spool can shorten it, and so kill those who map it. */
static int open_trusted(const struct stat *file)
{
	int fd = qp_io_create(own.path, O_NOFOLLOW, file->st_mode | S_IRUSR | S_IWUSR);
	if (fd < 0)
		return fd;
	struct stat status = { 0 };
	uint64_t magic;
	qp_syscall(SYS_fstat, fd, &status);
	qp_io_read(fd, &magic, sizeof(magic), 0);
	bool is_trusted = !status.st_uid || status.st_uid == file->st_uid ||
			  status.st_uid == qp_syscall(SYS_geteuid);
	bool is_blank = !magic && status.st_size <= (off_t)qp_io_page_size;
	if (S_ISREG(status.st_mode) && is_trusted &&
	    (is_blank || memcmp(&magic, QP_SPOOL_MAGIC, sizeof(magic)) == 0)) {
		own.id = qp_file_id_of(&status);
		return fd;
	}
	qp_close(fd);
	return -EEXIST;
}

static int open_somewhere(const char *path, const struct stat *file, bool may_be_beside)
{
	if (may_be_beside && strlen(path) + sizeof("." QP_SPOOL_SUFFIX) <= sizeof(own.path)) {
		const char *name = strrchr(path, '/') + 1;
		char *at = mempcpy(own.path, path, (size_t)(name - path));
		stpcpy(stpcpy(stpcpy(at, "."), name), QP_SPOOL_SUFFIX);
		int fd = open_trusted(file);
		if (fd >= 0 || fd == -EMFILE || fd == -ENFILE)
			return fd;
	}
	stpcpy(qp_spool_put_fallback(own.path, path), QP_SPOOL_SUFFIX);
	return open_trusted(file);
}

/* Always at one address, since a hook may be counting a loss there. */
static int map_header(bool is_new)
{
	int fd = qp_spool_descriptor();
	int error = fd < 0 ? fd : is_new ? qp_io_reserve(fd, 0, qp_io_page_size) : 0;
	long address =
		error ? error
		      : qp_syscall(SYS_mmap, qp_spool, qp_io_page_size, PROT_READ | PROT_WRITE,
				   MAP_SHARED | (qp_spool ? MAP_FIXED : 0), fd, 0);
	if (address < 0)
		return (int)address;
	qp_spool = (struct qp_spool *)address;
	if (is_new)
		*qp_spool = (struct qp_spool){ .end = qp_io_page_size };
	return 0;
}

/* The magic number is written last, so a spool without it was never in use. */
static int take_lock(void)
{
	bool is_alone = set_lock(own.lock_fd, F_WRLCK);
	if ((!is_alone && !set_lock(own.lock_fd, F_RDLCK)) || !qp_spool_is_at_its_path())
		return -EAGAIN;
	uint64_t magic;
	qp_io_read(own.lock_fd, &magic, sizeof(magic), 0);
	if (!magic && !is_alone)
		return -EAGAIN;
	int error = map_header(!magic);
	if (error && !magic)
		qp_spool_remove();
	return error      ? error
	       : !magic   ? QP_SPOOL_NEW
	       : is_alone ? QP_SPOOL_ABANDONED
			  : QP_SPOOL_IN_USE;
}

int qp_spool_lock(const char *path, const struct stat *file, bool may_be_beside)
{
	own.lock_fd = open_somewhere(path, file, may_be_beside);
	int finding = own.lock_fd < 0 ? own.lock_fd : take_lock();
	if (finding < 0)
		qp_spool_unlock();
	return finding;
}

int qp_spool_share(void)
{
	own.pin = qp_map(own.lock_fd, 0, qp_io_page_size, PROT_NONE, MAP_SHARED);
	if (!own.pin)
		return -ENOMEM;
	memcpy(qp_spool->header.magic, QP_SPOOL_MAGIC, sizeof(qp_spool->header.magic));
	set_lock(own.lock_fd, F_RDLCK);
	qp_close(own.lock_fd);
	own.lock_fd = -1;
	return 0;
}

bool qp_spool_leave(void)
{
	qp_unmap(own.pin, qp_io_page_size);
	own.pin = NULL;
	int fd = qp_spool_descriptor();
	return fd >= 0 && set_lock(fd, F_WRLCK);
}

/* Closing would not be enough: a child or a mapping may refer to the same open file. */
void qp_spool_unlock(void)
{
	if (own.lock_fd >= 0)
		set_lock(own.lock_fd, F_UNLCK);
	else if (qp_descriptor_is_intact(&own.descriptor))
		set_lock(own.descriptor.fd, F_UNLCK);
	qp_close(own.lock_fd);
	own.lock_fd = -1;
	qp_io_drop(&own.descriptor);
}

/* A process that has dropped its privileges may be unable to delete it, and leaves it blank. */
void qp_spool_remove(void)
{
	if (qp_spool_is_at_its_path() && qp_syscall(SYS_unlinkat, AT_FDCWD, own.path, 0) != 0)
		qp_io_write(own.lock_fd >= 0 ? own.lock_fd : qp_spool_descriptor(),
			    offsetof(struct qp_spool_header, file.id), &(uint64_t){ 0 },
			    sizeof(uint64_t));
	qp_spool_unlock();
}

void qp_spool_set_aside(void)
{
	static char aside[QP_SPOOL_PATH_SIZE];
	qp_io_put_hex(stpcpy(stpcpy(aside, own.path), "."), qp_spool->header.file.id);
	qp_syscall(SYS_renameat, AT_FDCWD, own.path, AT_FDCWD, aside);
	qp_spool_unlock();
}

/* Records begin with the only bytes below 3, so most words can be passed over whole. */
static const uint8_t *find_record(const uint8_t *at, const uint8_t *end)
{
	const uint64_t each_byte = UINT64_MAX / 255;
	for (uint64_t word; at + sizeof(word) <= end; at += sizeof(word)) {
		__builtin_memcpy(&word, at, sizeof(word));
		if ((word - each_byte * (QP_PACKED_RECORD + 1)) & each_byte * 0x80)
			break;
	}
	while (at < end && *at > QP_PACKED_RECORD)
		at++;
	return at;
}

/* Notes too are made only once, and hold for the whole recording. */
static uint32_t gather_definitions(struct qp_chunk *chunk)
{
	uint8_t *kept = chunk->bytes;
	const uint8_t *at = kept, *end = at + chunk->used;
	while ((at = find_record(at, end)) < end) {
		const uint8_t *last = memchr(at, QP_PACKED_RECORD_END, (size_t)(end - at));
		if (!last)
			break;
		if (*at == QP_PACKED_DEFINITION || at[1] == (QP_PACKED_DIGIT | QP_PACKED_NOTE)) {
			*kept++ = QP_PACKED_DEFINITION;
			memmove(kept, at + 1, (size_t)(last - at));
			kept += last - at;
		}
		at = last + 1;
	}
	return (uint32_t)(kept - chunk->bytes);
}

void qp_spool_save_names(struct qp_chunk *chunk)
{
	uint32_t used = gather_definitions(chunk);
	struct qp_chunk names = { QP_NAMES_MAGIC, qp_io_whole_pages(sizeof(names) + used), used,
				  .checked = used };
	names.checksum = qp_batch_checksum(&names.header, chunk->bytes, used);
	/* Each process of one program gives the same names. */
	uint32_t *saved = &qp_spool->saved_names[names.checksum % QP_SAVED_NAMES];
	int fd = used && QP_LOAD(*saved) != names.checksum ? qp_spool_descriptor() : -1;
	int64_t offset = fd < 0 ? fd : qp_io_extend(fd, &qp_spool->end, names.size);
	if (offset > 0 && !qp_io_write_parts(fd, offset, (struct iovec){ &names, sizeof(names) },
					     (struct iovec){ chunk->bytes, used }))
		QP_STORE(*saved, names.checksum);
}

int qp_spool_for_each(uint32_t magic, int (*visit)(int fd, void *block), int fd)
{
	int spool = qp_spool_descriptor(), error = QP_MIN(spool, 0);
	int64_t end = qp_syscall(SYS_lseek, spool, 0, SEEK_END);
	/* The room of a sandboxed program is mostly a hole. */
	for (int64_t offset = (int64_t)qp_io_page_size;
	     !error && (offset = qp_syscall(SYS_lseek, spool, offset, SEEK_DATA)) > 0;) {
		offset -= offset % (int64_t)qp_io_page_size;
		struct {
			uint32_t magic, size;
		} head;
		qp_io_read(spool, &head, sizeof(head), offset);
		bool is_block = (head.magic == QP_CHUNK_MAGIC || head.magic == QP_PROCESS_MAGIC ||
				 head.magic == QP_NAMES_MAGIC) &&
				head.size >= sizeof(struct qp_chunk) &&
				head.size <= QP_MAX_CHUNK_SIZE && offset + head.size <= end;
		if (is_block && head.magic == magic) {
			void *block = qp_map(spool, offset, head.size, PROT_READ | PROT_WRITE,
					     MAP_SHARED);
			error = block ? visit(fd, block) : -ENOMEM;
			qp_unmap(block, head.size);
		}
		offset += (int64_t)qp_io_whole_pages(is_block ? head.size : 1);
	}
	return error;
}
