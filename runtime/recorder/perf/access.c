#include "runtime/recorder/perf/access.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int qp_perf_open(struct perf_event_attr *event, pid_t tid, int cpu)
{
	event->size = sizeof(*event);
	return (int)syscall(SYS_perf_event_open, event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool qp_perf_allows(struct perf_event_attr event, pid_t tid)
{
	event.disabled = true;
	int fd = qp_perf_open(&event, tid, sched_getcpu());
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static bool read_paranoid(int *level)
{
	g_autofree char *text = NULL;
	if (!g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &text, NULL, NULL))
		return false;
	*level = (int)g_ascii_strtoll(text, NULL, 10);
	return true;
}

bool qp_perf_is_privileged(void)
{
	struct perf_event_attr event = { QP_SOFTWARE_EVENT(DUMMY), .namespaces = true };
	return qp_perf_allows(event, QP_EVERY_THREAD); /* `namespaces` needs CAP_PERFMON */
}

bool qp_perf_allows_raw_tracepoints(void)
{
	int level = 0;
	return (read_paranoid(&level) && level < 0) || qp_perf_is_privileged();
}

bool qp_perf_fail(GError **error, int error_number, int paranoid)
{
	int level = 0;
	if (error_number == EMFILE)
		return qp_fail(error, "perf events need a descriptor for each thread and CPU; "
				      "raise the limit with `ulimit -n`");
	if (error_number != EACCES && error_number != EPERM && error_number != ENOSYS)
		return qp_fail(error, "cannot open a perf event: %s", g_strerror(error_number));
	if (!read_paranoid(&level))
		return qp_fail(error, "this kernel has no perf events (CONFIG_PERF_EVENTS)");
	if (level > paranoid && error_number == EACCES && geteuid() != 0)
		return qp_fail(error,
			       "perf_event_paranoid is %d; run as root, or allow it with "
			       "`sudo sysctl kernel.perf_event_paranoid=%d`",
			       level, paranoid);
	return qp_fail(error,
		       "perf_event_open is forbidden here (%s); run as the process's owner or as "
		       "root, and start a container with `--cap-add PERFMON --cap-add SYS_ADMIN`",
		       g_strerror(error_number));
}
