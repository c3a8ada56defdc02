#include "runtime/recorder/stacks/address_spaces.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "runtime/recorder/perf/proc.h"
#include "runtime/recorder/processes.h"

/* The body of PERF_RECORD_MMAP2, without its path. */
struct mapping {
	int32_t pid, tid;
	uint64_t begin, size, in_file;
	uint64_t device, inode, generation;
	uint32_t protection, flags;
};

static void destroy_space(void *data)
{
	struct qp_address_space *space = data;
	g_array_unref(space->ranges);
	g_hash_table_unref(space->threads);
	qp_perf_map_destroy(space->perf_map);
	g_free(space);
}

void qp_address_spaces_init(struct qp_address_spaces *spaces)
{
	spaces->by_pid = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, destroy_space);
	spaces->files = qp_code_files_create();
}

void qp_address_spaces_deinit(struct qp_address_spaces *spaces)
{
	g_hash_table_unref(spaces->by_pid);
	qp_code_files_destroy(spaces->files);
}

static struct qp_address_space *add_space(struct qp_address_spaces *spaces, pid_t pid)
{
	struct qp_address_space *space = g_new(struct qp_address_space, 1);
	*space = (struct qp_address_space){ .pid = pid,
					    .ranges = g_array_new(false, false,
								  sizeof(struct qp_code_range)),
					    .threads = g_hash_table_new(NULL, NULL),
					    .perf_map = qp_perf_map_create(pid) };
	g_hash_table_add(space->threads, GINT_TO_POINTER(pid));
	g_hash_table_replace(spaces->by_pid, &space->pid, space);
	return space;
}

/* The index of the first range that ends after the address. */
static guint first_after(const GArray *ranges, uint64_t address)
{
	guint low = 0, high = ranges->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(ranges, struct qp_code_range, middle).end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct qp_code_range *qp_address_space_find(const struct qp_address_space *space,
						  uint64_t address)
{
	guint index = first_after(space->ranges, address);
	if (index == space->ranges->len)
		return NULL;
	const struct qp_code_range *range =
		&g_array_index(space->ranges, struct qp_code_range, index);
	return range->begin <= address ? range : NULL;
}

/* What the new range does not cover of the old ones stays. */
static void insert_range(GArray *ranges, const struct qp_code_range *range)
{
	guint index = first_after(ranges, range->begin);
	while (index < ranges->len) {
		struct qp_code_range head = g_array_index(ranges, struct qp_code_range, index);
		struct qp_code_range tail = head;
		if (head.begin >= range->end)
			break;
		g_array_remove_index(ranges, index);
		head.end = range->begin;
		tail.begin = range->end;
		if (head.begin < head.end)
			g_array_insert_vals(ranges, index++, &head, 1);
		if (tail.begin < tail.end)
			g_array_insert_vals(ranges, index, &tail, 1);
	}
	g_array_insert_vals(ranges, index, range, 1);
}

/* perf calls anonymous memory "//anon". Runtimes also keep their code in shared memory. */
static bool names_a_file(const char *path)
{
	return path[0] == '/' && path[1] != '/' && !g_str_has_prefix(path, "/memfd:") &&
	       !g_str_has_prefix(path, "/dev/zero");
}

/* An overlay file system may add bits of its own to the number that a mapping shows. */
static bool is_mapped_inode(const char *location, const struct mapping *mapping)
{
	struct stat status;
	return stat(location, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)mapping->inode;
}

/* By now the path may lead to another file or to none, and so may the mapping's addresses. */
static struct qp_code_file *open_mapped_file(struct qp_address_spaces *spaces,
					     const struct mapping *mapping, const char *shown_path)
{
	if (strcmp(shown_path, "[vdso]") == 0)
		return qp_code_files_vdso(spaces->files);
	if (shown_path[0] != '/' || shown_path[1] == '/')
		return NULL;
	g_autofree char *path = qp_path_before_deletion(shown_path);
	pid_t tid = qp_process_live_thread(mapping->pid);
	g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						  mapping->begin, mapping->begin + mapping->size);
	g_autofree char *in_root = g_strdup_printf("/proc/%d/root%s", tid, path);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	/* The first needs privileges, and all but the last need the process to live. */
	const char *locations[] = { mapped, in_root, program, path };
	for (size_t i = 0; i < G_N_ELEMENTS(locations); i++)
		if (is_mapped_inode(locations[i], mapping))
			return qp_code_files_open(spaces->files, locations[i], path);
	struct qp_code_file *file = qp_code_files_find(spaces->files, path, mapping->inode);
	/* A file system may number its files otherwise than its mappings, so trust a live link. */
	g_autofree char *live_path = file ? NULL : g_file_read_link(mapped, NULL);
	if (g_strcmp0(live_path, path) == 0)
		file = qp_code_files_open(spaces->files, in_root, path);
	return file;
}

static void add_mapping(struct qp_address_spaces *spaces, struct qp_address_space *space,
			const struct mapping *mapping, const char *path)
{
	if (g_str_has_prefix(path, "[uprobes")) {
		if (g_str_equal(path, "[uprobes]"))
			space->probe_page = (struct qp_extent){ mapping->begin,
								mapping->begin + mapping->size };
		return;
	}
	struct qp_code_range range = { mapping->begin, mapping->begin + mapping->size,
				       .file = open_mapped_file(spaces, mapping, path) };
	if (range.file &&
	    !qp_code_file_bias(range.file, range.begin, mapping->in_file, &range.bias))
		range.file = NULL;
	if (!range.file)
		range.stand_in = qp_code_files_stand_in(
			spaces->files, names_a_file(path) ? QP_UNREADABLE_FILE : QP_GENERATED_CODE);
	insert_range(space->ranges, &range);
}

static void add_line_of_maps(struct qp_address_spaces *spaces, struct qp_address_space *space,
			     char *line)
{
	struct mapping mapping = { .pid = space->pid };
	mapping.begin = g_ascii_strtoull(line, &line, 16);
	mapping.size = g_ascii_strtoull(line + 1, &line, 16) - mapping.begin;
	if (strlen(line) < sizeof(" r-xp") || line[3] != 'x')
		return;
	mapping.in_file = g_ascii_strtoull(line + strlen(" r-xp"), &line, 16);
	const char *after_device = *line ? strchr(line + 1, ' ') : NULL;
	mapping.inode = after_device ? g_ascii_strtoull(after_device, NULL, 10) : 0;
	add_mapping(spaces, space, &mapping, line + strcspn(line, "/["));
}

static void read_from_proc(struct qp_address_spaces *spaces, struct qp_address_space *space)
{
	g_autoptr(GArray) tids = qp_proc_threads(space->pid);
	for (guint i = 0; i < tids->len; i++)
		g_hash_table_add(space->threads, GINT_TO_POINTER(g_array_index(tids, pid_t, i)));
	g_autofree char *maps = qp_process_file(qp_process_live_thread(space->pid), "maps");
	if (!maps)
		return;
	g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
	for (char **line = lines; *line && **line; line++)
		add_line_of_maps(spaces, space, *line);
}

struct qp_address_space *qp_address_spaces_get(struct qp_address_spaces *spaces, pid_t pid)
{
	struct qp_address_space *space = g_hash_table_lookup(spaces->by_pid, &pid);
	if (!space) {
		space = add_space(spaces, pid);
		read_from_proc(spaces, space);
	}
	return space;
}

void qp_address_spaces_add_target(struct qp_address_spaces *spaces,
				  const struct qp_source_target *target)
{
	if (target->before_exec)
		add_space(spaces, target->pid);
	else if (target->pid)
		read_from_proc(spaces, add_space(spaces, target->pid));
}

void qp_address_spaces_refresh(struct qp_address_spaces *spaces)
{
	g_autoptr(GList) all = g_hash_table_get_values(spaces->by_pid);
	for (GList *space = all; space; space = space->next)
		read_from_proc(spaces, space->data);
}

static void on_fork(struct qp_address_spaces *spaces, const struct qp_perf_task *task)
{
	struct qp_address_space *parent = qp_address_spaces_get(spaces, task->parent_pid);
	if (task->pid == task->parent_pid)
		g_hash_table_add(parent->threads, GINT_TO_POINTER(task->tid));
	else
		g_array_append_vals(add_space(spaces, task->pid)->ranges, parent->ranges->data,
				    parent->ranges->len);
}

static void on_thread_exit(struct qp_address_spaces *spaces, const struct qp_perf_task *task)
{
	struct qp_address_space *space = g_hash_table_lookup(spaces->by_pid, &task->pid);
	if (space && g_hash_table_remove(space->threads, GINT_TO_POINTER(task->tid)) &&
	    g_hash_table_size(space->threads) == 0)
		g_hash_table_remove(spaces->by_pid, &task->pid);
}

void qp_address_spaces_update(struct qp_address_spaces *spaces, const struct qp_perf_record *record)
{
	if (record->type == PERF_RECORD_MMAP2) {
		const struct mapping *mapping = record->body;
		add_mapping(spaces, qp_address_spaces_get(spaces, mapping->pid), mapping,
			    (const char *)(mapping + 1));
	} else if (record->type == PERF_RECORD_FORK) {
		on_fork(spaces, record->body);
	} else if (record->type == PERF_RECORD_EXIT) {
		on_thread_exit(spaces, record->body);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		add_space(spaces, record->pid);
	}
}

GArray *qp_address_spaces_threads(const struct qp_address_spaces *spaces)
{
	GArray *threads = g_array_new(false, false, sizeof(struct qp_perf_task));
	g_autoptr(GList) all = g_hash_table_get_values(spaces->by_pid);
	for (GList *item = all; item; item = item->next) {
		const struct qp_address_space *space = item->data;
		g_autoptr(GList) tids = g_hash_table_get_keys(space->threads);
		for (GList *tid = tids; tid; tid = tid->next) {
			struct qp_perf_task task = { .pid = space->pid,
						     .tid = GPOINTER_TO_INT(tid->data) };
			g_array_append_val(threads, task);
		}
	}
	return threads;
}
