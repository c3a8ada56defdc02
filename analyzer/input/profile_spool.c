#include "analyzer/input/profile_spool.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each writer holds a shared lock. */
static bool has_writers(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool try_path(struct qp_profile_spool *spool, const char *path, uint64_t id)
{
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return false;
	struct qp_spool_header header;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.magic, QP_SPOOL_MAGIC, sizeof(header.magic)) != 0 || !header.file.id ||
	    (id && header.file.id != id)) {
		close(fd);
		return false;
	}
	*spool = (struct qp_profile_spool){ fd, header, has_writers(fd) };
	return true;
}

static bool try_also_set_aside(struct qp_profile_spool *spool, const char *path, uint64_t id)
{
	g_autofree char *aside = g_strdup_printf("%s.%016" G_GINT64_MODIFIER "x", path, id);
	return try_path(spool, path, id) || try_path(spool, aside, id);
}

struct qp_profile_spool qp_profile_spool_open(const char *path, const char *noted, uint64_t id)
{
	struct qp_profile_spool spool = { .fd = -1 };
	g_autofree char *real = realpath(path, NULL);
	g_autofree char *folder = g_path_get_dirname(real ? real : path);
	g_autofree char *name = g_path_get_basename(real ? real : path);
	g_autofree char *beside = g_strconcat(folder, "/.", name, QP_SPOOL_SUFFIX, NULL);
	if (try_also_set_aside(&spool, beside, id) || !noted)
		return spool;
	/* The file may have been renamed, moved, or both. */
	g_autofree char *noted_name = g_path_get_basename(noted);
	g_autofree char *moved_along = g_build_filename(folder, noted_name, NULL);
	if (!try_also_set_aside(&spool, moved_along, id))
		try_also_set_aside(&spool, noted, id);
	return spool;
}
