#include "runtime/recorder/memfd.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/files.h"

static bool has_name(const char *link, const char *name)
{
	g_autofree char *target = g_file_read_link(link, NULL);
	g_autofree char *expected = g_strdup_printf("/memfd:%s (deleted)", name);
	return g_strcmp0(target, expected) == 0;
}

static bool is_plain_memory(int fd)
{
	struct stat status;
	struct statfs system;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fstatfs(fd, &system) == 0 &&
	       system.f_type == TMPFS_MAGIC;
}

static bool keeps_size(int fd, size_t size)
{
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS);
	return seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
	       (size_t)status.st_size >= size;
}

/* The program can change the link at any time. O_PATH holds the file, and opens no device. */
int qp_memfd_open(const char *link, const char *name, size_t size, int flags)
{
	int handle = has_name(link, name) ? open(link, O_PATH | O_CLOEXEC) : -1;
	if (handle < 0)
		return -1;
	g_autofree char *held = g_strdup_printf("/proc/self/fd/%d", handle);
	int fd = has_name(held, name) && is_plain_memory(handle)
			 ? open(held, flags | O_CLOEXEC | O_NONBLOCK)
			 : -1;
	qp_close(&handle);
	if (fd >= 0 && !keeps_size(fd, size))
		qp_close(&fd);
	return fd;
}
