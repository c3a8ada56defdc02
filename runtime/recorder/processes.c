#include "runtime/recorder/processes.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, counted from the one after the name. */
enum {
	STAT_STATE = 0,
	STAT_GROUP = 2,
	STAT_FLAGS = 6,
	STAT_START_TIME = 19,
	STAT_FIELDS
};
#define PF_KTHREAD 0x00200000
/* Ids that are used again meanwhile could lead a walk in circles. */
#define MAX_GENERATIONS 1000

static char *read_sized(pid_t pid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *text = NULL;
	g_file_get_contents(path, &text, size, NULL);
	return g_steal_pointer(&text);
}

char *qp_process_file(pid_t pid, const char *name)
{
	return read_sized(pid, name, NULL);
}

char *qp_proc_stat_file(pid_t pid, pid_t tid, const char *name)
{
	g_autofree char *in_task = g_strdup_printf("task/%d/%s", tid, name);
	return qp_process_file(pid, in_task);
}

bool qp_proc_stat_read(pid_t pid, pid_t tid, struct qp_proc_stat *task)
{
	g_autofree char *text = qp_proc_stat_file(pid, tid, "stat");
	/* The name may hold anything, brackets and spaces too. */
	char *name = text ? strchr(text, '(') : NULL;
	char *end = name ? strrchr(name, ')') : NULL;
	if (!end || !end[1])
		return false;
	*end = '\0';
	g_auto(GStrv) fields = g_strsplit(end + 2, " ", STAT_FIELDS + 1);
	if (g_strv_length(fields) < STAT_FIELDS)
		return false;
	g_strlcpy(task->name, name + 1, sizeof(task->name));
	task->state = fields[STAT_STATE][0];
	task->group = (pid_t)strtol(fields[STAT_GROUP], NULL, 10);
	task->is_kernel_thread = strtoul(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD;
	task->start_time = g_ascii_strtoull(fields[STAT_START_TIME], NULL, 10);
	return true;
}

static void add_if_id(GArray *ids, const char *text)
{
	pid_t id = (pid_t)strtol(text, NULL, 10);
	if (id > 0)
		g_array_append_val(ids, id);
}

static GArray *list_ids(const char *path)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	for (const char *name; folder && (name = g_dir_read_name(folder));)
		add_if_id(ids, name);
	return ids;
}

GArray *qp_list_processes(void)
{
	return list_ids("/proc");
}

GArray *qp_list_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	return list_ids(path);
}

static void add_children(GArray *ids, const char *text)
{
	g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
	for (char **word = words; *word; word++)
		add_if_id(ids, *word);
}

GArray *qp_list_own_children(void)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autofree char *text = NULL;
	g_file_get_contents("/proc/thread-self/children", &text, NULL, NULL);
	add_children(ids, text);
	return ids;
}

GArray *qp_list_children(pid_t pid)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GArray) threads = qp_list_threads(pid);
	for (guint i = 0; i < threads->len; i++) {
		g_autofree char *text =
			qp_proc_stat_file(pid, g_array_index(threads, pid_t, i), "children");
		add_children(ids, text);
	}
	return ids;
}

static bool has_ended(const struct qp_proc_stat *task)
{
	return task->state == 'Z' || task->state == 'X';
}

bool qp_process_is_alive(pid_t pid)
{
	struct qp_proc_stat leader;
	return qp_proc_stat_read(pid, pid, &leader) &&
	       (!has_ended(&leader) || qp_process_status(pid, "Threads") > 1);
}

GArray *qp_list_live_threads(pid_t pid)
{
	GArray *threads = qp_list_threads(pid);
	struct qp_proc_stat leader;
	/* Only the main thread, which comes first, stays in /proc after its end. */
	if (threads->len && qp_proc_stat_read(pid, pid, &leader) && has_ended(&leader))
		g_array_remove_index(threads, 0);
	return threads;
}

pid_t qp_process_live_thread(pid_t pid)
{
	struct qp_proc_stat leader;
	if (!qp_proc_stat_read(pid, pid, &leader) || !has_ended(&leader))
		return pid;
	g_autoptr(GArray) threads = qp_list_live_threads(pid);
	return threads->len ? g_array_index(threads, pid_t, 0) : pid;
}

char *qp_process_path(pid_t pid, const char *name)
{
	return g_strdup_printf("/proc/%d/%s", qp_process_live_thread(pid), name);
}

bool qp_process_descends_from_us(pid_t pid)
{
	for (int generations = 0; pid > 0 && generations < MAX_GENERATIONS; generations++) {
		pid = (pid_t)qp_process_status(pid, "PPid");
		if (pid == getpid())
			return true;
	}
	return false;
}

bool qp_process_group_is_alive(pid_t group)
{
	g_autoptr(GArray) pids = qp_list_processes();
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct qp_proc_stat task;
		if (qp_proc_stat_read(pid, pid, &task) && task.group == group &&
		    qp_process_is_alive(pid))
			return true;
	}
	return false;
}

GStrv qp_process_arguments(pid_t pid)
{
	size_t size = 0;
	g_autofree char *text = read_sized(qp_process_live_thread(pid), "cmdline", &size);
	if (!text || size == 0)
		return NULL;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_strv_builder_add(words, text + at);
	return g_strv_builder_end(words);
}

long qp_process_status(pid_t pid, const char *key)
{
	g_autofree char *text = qp_process_file(pid, "status");
	g_autofree char *label = g_strdup_printf("\n%s:", key);
	const char *line = text ? strstr(text, label) : NULL;
	return line ? strtol(line + strlen(label), NULL, 10) : -1;
}

static uint64_t inode_of(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

uint64_t qp_pid_namespace(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
	return inode_of(path);
}

uint64_t qp_own_pid_namespace(void)
{
	return inode_of("/proc/self/ns/pid");
}
