#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path) != 0 && errno != ENOENT;
}

bool qp_remove_tree(const char *path)
{
	return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0;
}

char *qp_resolve_path(const char *path)
{
	for (const char *rest = strchr(path, '\0'); rest > path; rest--) {
		g_autofree char *start = g_strndup(path, (gsize)(rest - path));
		g_autofree char *real = !*rest || *rest == '/' ? realpath(start, NULL) : NULL;
		if (real)
			return g_canonicalize_filename(rest + strspn(rest, "/"), real);
	}
	g_autofree char *here = realpath(".", NULL);
	return g_canonicalize_filename(path, here);
}

uint64_t qp_free_bytes(const char *path)
{
	struct statvfs space;
	if (statvfs(path, &space) != 0 || space.f_blocks == 0)
		return UINT64_MAX;
	return (uint64_t)space.f_bavail * space.f_frsize;
}

void qp_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void qp_silence(int fd)
{
	int null = open("/dev/null", O_RDWR);
	if (null < 0 || null == fd)
		return;
	dup2(null, fd);
	close(null);
}

bool qp_write_text(int fd, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, text, left));
		if (written < 0)
			return false;
		text += written;
		left -= (size_t)written;
	}
	return true;
}
