#undef _FORTIFY_SOURCE /* it would define open() itself */
#undef _FILE_OFFSET_BITS
#include "runtime/quick_daemon/one_buffer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static int open_list_of_one_cpu(void)
{
	int fd = memfd_create("possible", MFD_CLOEXEC);
	if (fd >= 0 && pwrite(fd, "0\n", 2, 0) != 2) {
		close(fd);
		return -1;
	}
	return fd;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED int open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	mode_t mode =
		flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	if (strcmp(path, "/sys/devices/system/cpu/possible") == 0 && getenv(QP_ONE_BUFFER_VARIABLE))
		return open_list_of_one_cpu();
	return openat(AT_FDCWD, path, flags, mode);
}

EXPORTED int open64(const char *path, int flags, ...) __attribute__((alias("open")));
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
