#include "runtime/recorder/collector/arenas.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/hooks/arena.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/collector/collector.h"
#include "runtime/recorder/collector/process_memory.h"
#include "runtime/recorder/memfd.h"
#include "runtime/recorder/processes.h"

#define LINK_TEXT "/memfd:" QP_ARENA_NAME " (deleted)"
#define ADMISSION_LIMIT_NS (10 * QP_SECOND)

long qp_arena_call(long number, long a, long b, long c, long d)
{
	return syscall(number, a, b, c, d);
}

static int open_arena(const char *link)
{
	return qp_memfd_open(link, QP_ARENA_NAME, QP_ARENA_CONTROL_SIZE, O_RDWR);
}

int qp_arenas_reopen(int received)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", received);
	return open_arena(link);
}

static int open_link(const char *link, ino_t inode)
{
	int fd = open_arena(link);
	struct stat status;
	if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != inode))
		qp_close(&fd);
	return fd;
}

struct mapping {
	char range[40];
	ino_t inode;
	bool has_library;
};

static bool find_mapping(pid_t pid, struct mapping *found, GError **error)
{
	g_autofree char *path = qp_process_path(pid, "maps");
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

bool qp_arenas_is_of(int fd, pid_t pid)
{
	struct mapping mapping = { 0 };
	struct stat status;
	return find_mapping(pid, &mapping, NULL) && fstat(fd, &status) == 0 &&
	       status.st_ino == mapping.inode;
}

static int open_among_descriptors(pid_t pid, ino_t inode)
{
	g_autofree char *folder = qp_process_path(pid, "fd");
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
	g_autofree char *files = qp_process_path(pid, "map_files");
	g_autofree char *for_root = g_build_filename(files, mapping.range, NULL);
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

/* A new process records before its recorder has locked it. Attaching would drop those calls. */
static bool awaits_admission(const struct qp_control *control)
{
	return control->session && !control->recorder_has_lock &&
	       qp_now_ns() - control->heartbeat_ns < ADMISSION_LIMIT_NS;
}

enum qp_hooks_state qp_hooks_state_of(pid_t pid)
{
	struct mapping mapping = { 0 };
	if (!find_mapping(pid, &mapping, NULL))
		return QP_HOOKS_ABSENT;
	int fd = qp_arenas_open_of(pid, NULL);
	if (fd < 0)
		return QP_HOOKS_IDLE;
	g_autofree struct qp_control *control = g_new0(struct qp_control, 1);
	bool was_read = pread(fd, control, sizeof(*control), 0) > 0;
	bool is_recorded = qp_arena_is_locked(fd, QP_LOCK_RECORDER);
	close(fd);
	if (is_recorded || (was_read && awaits_admission(control)))
		return QP_HOOKS_RECORDED;
	if (control->version == QP_ARENA_VERSION && control->patching.table_count &&
	    !control->patching.is_in && !qp_process_memory_check(pid, NULL))
		return QP_HOOKS_NO_ACCESS;
	if (control->own_route == QP_ROUTE_FILE)
		return QP_HOOKS_TO_FILE;
	return control->own_route == QP_ROUTE_EVENTS ? QP_HOOKS_PER_EVENT : QP_HOOKS_IDLE;
}
