#include "runtime/hooks/file/io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

size_t qp_io_page_size;

int qp_io_borrow(struct qp_descriptor *kept, const char *path, struct qp_file_id wanted,
		 struct stat *status)
{
	for (;;) {
		int fd = QP_LOAD(kept->fd);
		bool is_open = fd >= 0 && qp_syscall(SYS_fstat, fd, status) == 0;
		if (is_open && qp_file_id_matches(wanted, status))
			return fd;
		bool is_ours = is_open && qp_descriptor_is_intact(kept);
		int opened = qp_open(path, O_RDWR);
		if (opened < 0)
			return opened;
		struct qp_descriptor fresh = qp_descriptor_keep(opened);
		if (fresh.device != wanted.device || fresh.inode != wanted.inode) {
			qp_close(fresh.fd);
			return -ENOENT;
		}
		/* If it got the old number, another thread may be using it already. */
		if (QP_SWAP_IF(kept->fd, fd, fresh.fd)) {
			kept->device = fresh.device;
			kept->inode = fresh.inode;
			qp_close(is_ours ? fd : -1);
		} else if (fresh.fd != fd) {
			qp_close(fresh.fd);
		}
	}
}

void qp_io_drop(struct qp_descriptor *kept)
{
	if (qp_descriptor_is_intact(kept))
		qp_close(kept->fd);
	*kept = (struct qp_descriptor){ .fd = -1 };
}

bool qp_io_make_absolute(char into[static PATH_MAX], const char *path, size_t spare)
{
	char *at = into;
	if (*path != '/' && qp_syscall(SYS_getcwd, at, PATH_MAX - 1) > 0 && *at == '/')
		at = stpcpy(at + strlen(at), "/");
	if ((*path != '/' && at == into) || at - into + strlen(path) + spare > PATH_MAX)
		return false;
	stpcpy(at, path);
	return true;
}

int qp_io_create(const char *path, int flags, mode_t mode)
{
	flags |= O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	return (int)qp_syscall(SYS_openat, AT_FDCWD, path, flags, mode & 0666);
}

int qp_io_stat(const char *path, struct stat *status)
{
	return (int)qp_syscall(SYS_newfstatat, AT_FDCWD, path, status);
}

void qp_io_read(int fd, void *into, size_t size, uint64_t offset)
{
	memset(into, 0, size);
	qp_syscall(SYS_pread64, fd, into, size, offset);
}

int qp_io_write_parts(int fd, uint64_t offset, struct iovec head, struct iovec rest)
{
	size_t size = head.iov_len + rest.iov_len;
	if (offset + size > qp_file_size_limit())
		return -EFBIG;
	struct iovec parts[] = { head, rest };
	long written = qp_syscall(SYS_pwritev, fd, parts, 2, offset);
	return written < 0 ? (int)written : (size_t)written < size ? -ENOSPC : 0;
}

int qp_io_write(int fd, uint64_t offset, const void *bytes, size_t size)
{
	return qp_io_write_parts(fd, offset, (struct iovec){ (void *)bytes, size },
				 (struct iovec){ 0 });
}

int qp_io_reserve(int fd, uint64_t offset, uint64_t size)
{
	static const char zeroes[QP_BLOCK_ALIGNMENT];
	if (offset + size > qp_file_size_limit())
		return -EFBIG;
	int error = (int)qp_syscall(SYS_fallocate, fd, 0, offset, size);
	if (error != -EOPNOTSUPP)
		return error;
	error = 0;
	for (uint64_t done = 0; done < size && !error; done += sizeof(zeroes))
		error = qp_io_write(fd, offset + done, zeroes, sizeof(zeroes));
	return error;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is changed atomically
int64_t qp_io_extend(int fd, uint64_t *end, uint64_t size)
{
	uint64_t offset = QP_ADD(*end, size) - size;
	int error = qp_io_reserve(fd, offset, size);
	if (error)
		QP_SWAP_IF(*end, offset + size, offset);
	return error ? error : (int64_t)offset;
}

uint64_t qp_io_new_id(void)
{
	uint64_t mixed = qp_time_ns(CLOCK_MONOTONIC) * UINT64_C(0x9e3779b97f4a7c15);
	return (mixed + ((uint64_t)qp_syscall(SYS_gettid) << 32)) | 1;
}

char *qp_io_put_hex(char *at, uint64_t number)
{
	for (int shift = 60; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[number >> shift & 15];
	*at = '\0';
	return at;
}
