#include "runtime/recorder/collector/arenas.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "runtime/hooks/arena.h"
#include "runtime/recorder/collector/collector.h"

#define LINK_TEXT "/memfd:" QP_ARENA_NAME " (deleted)"

static bool links_to_arena(const char *path)
{
	g_autofree char *target = g_file_read_link(path, NULL);
	return g_strcmp0(target, LINK_TEXT) == 0;
}

/* Only a memfd can be sealed, and one that cannot shrink cannot fault a reader of its mapping. */
int qp_arenas_reopen(int received)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", received);
	struct stat status;
	if (!links_to_arena(path) || fstat(received, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
	struct statfs system;
	if (seals >= 0 && seals & F_SEAL_SHRINK && fstatfs(fd, &system) == 0 &&
	    system.f_type == TMPFS_MAGIC && lseek(fd, 0, SEEK_END) >= (off_t)QP_ARENA_CONTROL_SIZE)
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

/* O_PATH opens no device and no pipe, whatever the link points to by now. */
static int open_link(const char *path, ino_t inode)
{
	int handle = links_to_arena(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
	if (handle < 0)
		return -1;
	int fd = qp_arenas_reopen(handle);
	close(handle);
	struct stat status;
	if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != inode)) {
		close(fd);
		return -1;
	}
	return fd;
}

struct mapping {
	char range[40];
	ino_t inode;
	bool has_library;
};

static bool find_mapping(pid_t pid, struct mapping *found, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	g_autofree char *line = NULL;
	size_t size = 0;
	FILE *maps = fopen(path, "re");
	if (!maps && (errno == EACCES || errno == EPERM))
		return qp_fail(error, "process %d is not yours; run qprof as its owner or as root",
			       pid);
	if (!maps)
		return qp_fail(error, "there is no process %d; `qprof ps` lists those there are",
			       pid);
	while (!found->inode && getline(&line, &size, maps) > 0) {
		found->has_library |= strstr(line, "/libqprof.so") != NULL;
		if (!g_str_has_suffix(line, " " LINK_TEXT "\n"))
			continue;
		g_auto(GStrv) columns = g_strsplit(line, " ", 6);
		if (g_strv_length(columns) < 6 || g_ascii_strtoull(columns[2], NULL, 16) != 0)
			continue;
		g_strlcpy(found->range, columns[0], sizeof(found->range));
		found->inode = g_ascii_strtoull(columns[4], NULL, 10);
	}
	fclose(maps);
	if (!found->inode && found->has_library)
		return qp_fail(
			error,
			"process %d shares no memory for qprof: it is setuid, or may not call "
			"memfd_create; start it with QPROF_FILE set instead",
			pid);
	return found->inode ||
	       qp_fail(error,
		       "process %d does not have libqprof.so loaded; link it with -lqprof, or use "
		       "--sample or --probe",
		       pid);
}

static int open_among_descriptors(pid_t pid, ino_t inode)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
	g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
	int fd = -1;
	for (const char *name; fd < 0 && descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		fd = open_link(path, inode);
	}
	return fd;
}

int qp_arenas_open_of(pid_t pid, GError **error)
{
	struct mapping mapping = { 0 };
	if (!find_mapping(pid, &mapping, error))
		return -1;
	g_autofree char *for_root = g_strdup_printf("/proc/%d/map_files/%s", pid, mapping.range);
	int fd = open_link(for_root, mapping.inode);
	if (fd < 0)
		fd = open_among_descriptors(pid, mapping.inode);
	if (fd < 0)
		qp_fail(error,
			"process %d has closed the descriptor of its shared memory, which only "
			"root "
			"can reach without it; run qprof as root",
			pid);
	return fd;
}

enum qp_hooks_state qp_hooks_state_of(pid_t pid)
{
	struct mapping mapping = { 0 };
	if (!find_mapping(pid, &mapping, NULL))
		return QP_HOOKS_ABSENT;
	int fd = qp_arenas_open_of(pid, NULL);
	if (fd < 0)
		return QP_HOOKS_IDLE;
	uint32_t route = QP_ROUTE_NONE;
	bool is_recorded = qp_arena_is_locked(fd, QP_LOCK_RECORDER);
	bool was_read =
		pread(fd, &route, sizeof(route), offsetof(struct qp_control, own_route)) > 0;
	close(fd);
	if (is_recorded)
		return QP_HOOKS_RECORDED;
	if (was_read && route == QP_ROUTE_FILE)
		return QP_HOOKS_TO_FILE;
	return route == QP_ROUTE_EVENTS ? QP_HOOKS_PER_EVENT : QP_HOOKS_IDLE;
}
