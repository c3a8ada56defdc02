#include "runtime/recorder/perf/proc.h"

#include <unistd.h>

#include "tracepoints/time_namespace.h"

#define ROOT_TIME_NAMESPACE "time:[4026531834]" /* the kernel's PROC_TIME_INIT_INO */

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

GArray *qp_proc_threads(pid_t pid)
{
	if (proc_is_ours())
		return qp_list_threads(pid);
	return g_array_append_vals(g_array_new(false, false, sizeof(pid_t)), &pid, 1);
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
	g_autofree char *status = proc_is_ours() ? qp_process_file(tid, "status") : NULL;
	if (!status)
		return false;
	*thread = (struct qp_proc_thread){
		.pid = (pid_t)g_ascii_strtoll(value_of(status, "\nTgid:\t"), NULL, 10),
		.inner_pid = innermost_id(value_of(status, "\nNStgid:\t")),
		.inner_tid = innermost_id(value_of(status, "\nNSpid:\t")),
	};
	const char *name = value_of(status, "Name:\t");
	g_autofree char *escaped = g_strndup(name, strcspn(name, "\n"));
	g_autofree char *plain = g_strcompress(escaped);
	g_strlcpy(thread->name, plain, sizeof(thread->name));
	if (thread->inner_tid)
		thread->inner_ns = qp_pid_namespace(tid);
	return true;
}

bool qp_proc_run_delay(pid_t pid, pid_t tid, uint64_t *ns)
{
	/* Running time, delay and turns on a CPU. A kernel that keeps none of them shows zeroes. */
	g_autofree char *line = proc_is_ours() ? qp_proc_stat_file(pid, tid, "schedstat") : NULL;
	const char *space = line ? strchr(line, ' ') : NULL;
	if (!space || g_str_has_prefix(line, "0 0 0"))
		return false;
	*ns = g_ascii_strtoull(space, NULL, 10);
	return true;
}

bool qp_proc_is_asleep(pid_t pid, pid_t tid)
{
	struct qp_proc_stat task;
	return proc_is_ours() && qp_proc_stat_read(pid, tid, &task) && strchr("SDTtI", task.state);
}

int64_t qp_own_clock_offset_ns(void)
{
	/* The file tells the namespace of our children, which `unshare` alone sets apart from ours.
	 */
	g_autofree char *own = g_file_read_link("/proc/self/ns/time", NULL);
	g_autofree char *offsets = NULL;
	if (!own || g_str_equal(own, ROOT_TIME_NAMESPACE) ||
	    !g_file_get_contents(QP_TIME_OFFSETS_FILE, &offsets, NULL, NULL))
		return 0;
	return qp_parse_monotonic_offset(offsets);
}
