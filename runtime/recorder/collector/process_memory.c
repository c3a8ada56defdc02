#include "runtime/recorder/collector/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/recorder/processes.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"
#define YAMA_FORBIDS_ROOT 3

int qp_process_memory_open(pid_t pid)
{
	g_autofree char *path = qp_process_path(pid, "mem");
	return open(path, O_RDWR | O_CLOEXEC);
}

static char *explain_refusal(void)
{
	g_autofree char *text = NULL;
	int scope = g_file_get_contents(YAMA_SCOPE, &text, NULL, NULL)
			    ? (int)g_ascii_strtoll(text, NULL, 10)
			    : 0;
	g_autofree char *rule = scope ? g_strdup_printf("kernel.yama.ptrace_scope is %d", scope)
				      : g_strdup("qprof lacks them");
	const char *remedy = scope >= YAMA_FORBIDS_ROOT ? "Instead"
			     : geteuid() == 0
				     ? "Start the container with `--cap-add SYS_PTRACE`, or"
				     : "Run qprof with sudo, or";
	return g_strdup_printf("that takes a debugger's rights, and %s. %s start the program under "
			       "`qprof record` or with QPROF_FILE set",
			       rule, remedy);
}

bool qp_process_memory_fail(GError **error, pid_t pid, int error_number)
{
	g_autofree char *cause =
		error_number == EACCES || error_number == EPERM ? explain_refusal()
		: error_number == ESRCH
			? g_strdup("it has ended, or is in another PID namespace. Run qprof there")
			: g_strdup_printf("the system forbids it (%s). Start the program under "
					  "`qprof record`",
					  g_strerror(error_number));
	return qp_fail(error, "cannot patch the `qprof cc` sites of process %d: %s.", pid, cause);
}

bool qp_process_memory_check(pid_t pid, GError **error)
{
	int memory = qp_process_memory_open(pid);
	if (memory < 0)
		return qp_process_memory_fail(error, pid, errno == ENOENT ? ESRCH : errno);
	close(memory);
	return true;
}
