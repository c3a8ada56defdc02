#include "runtime/recorder/perf/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* After `unshare --pid` alone, /proc shows another namespace's ids, and so other threads. */
static bool proc_is_ours(void)
{
	static int answer = -1;
	if (answer < 0) {
		g_autofree char *self = g_file_read_link("/proc/self", NULL);
		answer = self && g_ascii_strtoll(self, NULL, 10) == getpid();
	}
	return answer;
}

static GArray *append_numbered_entries(GArray *ids, const char *folder)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);
		if (id > 0)
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *qp_proc_threads(pid_t pid)
{
	GArray *tids = g_array_new(false, false, sizeof(pid_t));
	if (!proc_is_ours())
		return g_array_append_vals(tids, &pid, pid != 0);
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	if (pid)
		g_array_append_val(pids, pid);
	else
		append_numbered_entries(pids, "/proc");
	for (guint i = 0; i < pids->len; i++) {
		g_autofree char *folder =
			g_strdup_printf("/proc/%d/task", g_array_index(pids, pid_t, i));
		append_numbered_entries(tids, folder);
	}
	return tids;
}

static const char *value_of(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	return line ? line + strlen(key) : "";
}

/* The last number on a line, or 0 if there are fewer than two. */
static pid_t innermost_id(const char *line)
{
	const char *tab = memrchr(line, '\t', strcspn(line, "\n"));
	return tab ? (pid_t)g_ascii_strtoll(tab, NULL, 10) : 0;
}

bool qp_proc_read_thread(pid_t tid, struct qp_proc_thread *thread)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *status = NULL;
	if (!proc_is_ours() || !g_file_get_contents(path, &status, NULL, NULL))
		return false;
	*thread = (struct qp_proc_thread){
		.pid = (pid_t)g_ascii_strtoll(value_of(status, "\nTgid:\t"), NULL, 10),
		.state = *value_of(status, "\nState:\t"),
		.inner_pid = innermost_id(value_of(status, "\nNStgid:\t")),
		.inner_tid = innermost_id(value_of(status, "\nNSpid:\t")),
	};
	const char *name = value_of(status, "Name:\t");
	g_autofree char *escaped = g_strndup(name, strcspn(name, "\n"));
	g_autofree char *plain = g_strcompress(escaped);
	g_strlcpy(thread->name, plain, sizeof(thread->name));
	if (thread->inner_tid)
		thread->inner_ns = qp_proc_pid_ns(tid);
	return true;
}

uint64_t qp_proc_pid_ns(pid_t tid)
{
	g_autofree char *path =
		tid ? g_strdup_printf("/proc/%d/ns/pid", tid) : g_strdup("/proc/self/ns/pid");
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 0;
}
