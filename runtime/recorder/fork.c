#include "runtime/recorder/fork.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/files.h"

pid_t qp_fork_with_socket(int type, int *own_end, GError **error)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
	if (pid < 0) {
		qp_fail(error, "cannot start a process: %s", g_strerror(errno));
		qp_close(&ends[0]);
	}
	bool is_child = pid == 0;
	qp_close(&ends[!is_child]);
	*own_end = ends[is_child];
	return pid;
}
