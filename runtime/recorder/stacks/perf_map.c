#include "runtime/recorder/stacks/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/processes.h"

/* A name is written before its code runs, and samples are older than this when they are read. */
#define READ_PERIOD_NS QP_MS
#define BYTES_A_READ (4 * QP_MIB) /* so that a huge file does not hold up a drain */
#define MAX_KEPT_BYTES (64 * QP_MIB)
#define ENTRY_OVERHEAD 96
#define MAX_LINE 8192

struct entry {
	uint64_t begin, end;
	char name[];
};

struct qp_perf_map {
	pid_t pid;
	char *path; /* NULL before the first look-up */
	bool shares_our_files, has_warned;
	long user;        /* of the process; -1 if not known */
	time_t started_s; /* the process, by the wall clock; 0 if not known */
	int fd;
	off_t position;
	uint64_t read_ns;
	GString *line;  /* that is not complete yet */
	GTree *entries; /* of struct entry, which never overlap */
	size_t kept_bytes;
};

/* Entries that overlap are equal. */
static int compare_entries(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct entry *a = left, *b = right;
	return (a->begin >= b->end) - (a->end <= b->begin);
}

struct qp_perf_map *qp_perf_map_create(pid_t pid)
{
	struct qp_perf_map *map = g_new(struct qp_perf_map, 1);
	*map = (struct qp_perf_map){ pid, .fd = -1, .line = g_string_new(NULL),
				     .entries =
					     g_tree_new_full(compare_entries, NULL, g_free, NULL) };
	return map;
}

void qp_perf_map_destroy(struct qp_perf_map *map)
{
	qp_close(&map->fd);
	g_tree_unref(map->entries);
	g_string_free(map->line, true);
	g_free(map->path);
	g_free(map);
}

/* A process in a container writes to its own /tmp, under the pid that it knows. */
static void find_process(struct qp_perf_map *map)
{
	struct qp_proc_thread thread = { 0 };
	struct qp_proc_stat task;
	bool lives = qp_proc_read_thread(map->pid, &thread);
	map->shares_our_files = !thread.inner_pid;
	map->path =
		g_strdup_printf("/tmp/perf-%d.map", thread.inner_pid ? thread.inner_pid : map->pid);
	map->user = lives ? qp_process_status(map->pid, "Uid") : -1;
	if (lives && qp_proc_stat_read(map->pid, map->pid, &task))
		map->started_s = time(NULL) - (time_t)(qp_clock_ns(CLOCK_BOOTTIME) / QP_SECOND) +
				 (time_t)(task.start_time / sysconf(_SC_CLK_TCK));
}

static bool is_trusted(struct qp_perf_map *map, const struct stat *status)
{
	if (S_ISREG(status->st_mode) &&
	    (status->st_uid == 0 || status->st_uid == geteuid() || status->st_uid == map->user))
		return true;
	if (!map->has_warned)
		qp_warn("%s is ignored: it is not a plain file of root, of you or of the user of "
			"process %d. Remove it, and start the program again.",
			map->path, map->pid);
	map->has_warned = true;
	return false;
}

static void open_file(struct qp_perf_map *map)
{
	g_autofree char *root = qp_process_path(map->pid, "root");
	bool is_reachable = access(root, X_OK) == 0;
	if (!is_reachable && !map->shares_our_files)
		return;
	g_autofree char *location = g_strconcat(is_reachable ? root : "", map->path, NULL);
	struct stat status;
	/* An earlier process with this pid may have left it. Both times are rounded to seconds. */
	if (lstat(location, &status) != 0 || status.st_mtime + 2 < map->started_s ||
	    !is_trusted(map, &status))
		return;
	map->fd = open(location, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (map->fd >= 0 && (fstat(map->fd, &status) != 0 || !is_trusted(map, &status)))
		qp_close(&map->fd);
}

static size_t size_of(const char *name)
{
	return strlen(name) + ENTRY_OVERHEAD;
}

/* "START SIZE NAME", in hexadecimal. New code takes the place of all that it overlaps. */
static void add_line(struct qp_perf_map *map, char *line)
{
	char *after_begin, *after_size;
	struct entry range = { .begin = g_ascii_strtoull(line, &after_begin, 16) };
	range.end = range.begin + g_ascii_strtoull(after_begin, &after_size, 16);
	if (*after_begin != ' ' || *after_size != ' ' || range.end <= range.begin)
		return;
	for (const struct entry *old; (old = g_tree_lookup(map->entries, &range));) {
		map->kept_bytes -= size_of(old->name);
		g_tree_remove(map->entries, old);
	}
	const char *name = g_strstrip(after_size);
	if (!*name || map->kept_bytes > MAX_KEPT_BYTES)
		return;
	struct entry *entry = g_malloc(sizeof(*entry) + strlen(name) + 1);
	*entry = range;
	memcpy(entry->name, name, strlen(name) + 1);
	map->kept_bytes += size_of(name);
	g_tree_insert(map->entries, entry, entry);
}

static void read_new_lines(struct qp_perf_map *map)
{
	struct stat status;
	if (fstat(map->fd, &status) == 0 && status.st_size < map->position) {
		map->position = 0; /* it is being written anew */
		g_string_truncate(map->line, 0);
	}
	char bytes[16 * QP_KIB];
	for (off_t limit = map->position + (off_t)BYTES_A_READ; map->position < limit;) {
		ssize_t size = pread(map->fd, bytes, sizeof(bytes), map->position);
		if (size <= 0)
			return;
		map->position += size;
		for (ssize_t i = 0; i < size; i++) {
			if (bytes[i] == '\n') {
				add_line(map, map->line->str);
				g_string_truncate(map->line, 0);
			} else if (map->line->len < MAX_LINE) {
				g_string_append_c(map->line, bytes[i]);
			}
		}
	}
}

const char *qp_perf_map_name_at(struct qp_perf_map *map, uint64_t address)
{
	if (!map->path)
		find_process(map);
	if (qp_now_ns() >= map->read_ns + READ_PERIOD_NS) {
		if (map->fd < 0)
			open_file(map);
		if (map->fd >= 0)
			read_new_lines(map);
		map->read_ns = qp_now_ns();
	}
	const struct entry *entry =
		g_tree_lookup(map->entries, &(struct entry){ address, address + 1 });
	return entry ? entry->name : NULL;
}
