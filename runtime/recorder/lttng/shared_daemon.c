#include "runtime/recorder/lttng/shared_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <lttng/lttng.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/lttng/lists.h"
#include "runtime/recorder/processes.h"

#define MARK "qprof.pid"
/* Anyone who can read the folder can hold its lock, so the wait has an end. */
#define LOCK_LIMIT_NS (10 * QP_SECOND)
#define STOP_LIMIT_NS (20 * QP_SECOND)

const char *qp_shared_daemon_home(void)
{
	const char *lttng_home = g_getenv("LTTNG_HOME");
	const char *home = lttng_home ? lttng_home : g_getenv("HOME");
	const struct passwd *user = home ? NULL : getpwuid(getuid());
	return home ? home : user ? user->pw_dir : "/nonexistent";
}

static const char *parent_folder(void)
{
	return getuid() == 0 ? "/var/run" : qp_shared_daemon_home();
}

static char *run_file(const char *name)
{
	return g_build_filename(parent_folder(), getuid() == 0 ? "lttng" : ".lttng", name, NULL);
}

bool qp_shared_daemon_is_possible(void)
{
	return access(parent_folder(), W_OK) == 0;
}

/* The daemon removes its own folder as it exits, so the lock is on the one above. */
int qp_shared_daemon_lock(void)
{
	int fd = open(parent_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t limit = qp_now_ns() + LOCK_LIMIT_NS;
	while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && qp_now_ns() < limit)
		qp_sleep_ns(2 * QP_MS);
	return fd;
}

/* A pid alone could be reused, or be one of another namespace. */
static char *identity_of(pid_t pid)
{
	struct qp_proc_stat task;
	if (!qp_proc_stat_read(pid, pid, &task) || task.state == 'Z')
		return NULL;
	return g_strdup_printf("%d %" G_GUINT64_FORMAT "\n", pid, task.start_time);
}

void qp_shared_daemon_mark(pid_t daemon)
{
	g_autofree char *path = run_file(MARK);
	g_autofree char *identity = identity_of(daemon);
	if (identity)
		g_file_set_contents_full(path, identity, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL);
}

static bool is_running(pid_t pid, const char *identity)
{
	g_autofree char *present = identity_of(pid);
	return g_strcmp0(present, identity) == 0;
}

/* In order, so that programs which have found it go back to waiting for the next one. */
static void stop(pid_t daemon, const char *identity)
{
	kill(daemon, SIGTERM);
	uint64_t limit = qp_now_ns() + STOP_LIMIT_NS;
	while (is_running(daemon, identity) && qp_now_ns() < limit)
		qp_sleep_ns(2 * QP_MS);
	kill(-daemon, SIGKILL);
	while (waitpid(-daemon, NULL, 0) > 0)
		;
	/* If another recording started it, they are not our children. */
	limit = qp_now_ns() + STOP_LIMIT_NS;
	while (kill(-daemon, 0) == 0 && qp_process_group_is_alive(daemon) && qp_now_ns() < limit)
		qp_sleep_ns(2 * QP_MS);
}

static void leave_locked(const char *mark)
{
	g_autofree char *identity = NULL;
	if (!g_file_get_contents(mark, &identity, NULL, NULL))
		return;
	pid_t daemon = (pid_t)strtol(identity, NULL, 10);
	struct lttng_session *sessions = NULL;
	int count = lttng_list_sessions(&sessions);
	bool foreign = false;
	for (int i = 0; i < count; i++)
		foreign |= !g_str_has_prefix(sessions[i].name, "qprof-");
	qp_lttng_list_free(sessions, count);

	/* With someone else's session on it, the daemon is theirs from now on. */
	if (count <= 0 || foreign)
		unlink(mark);
	if (count <= 0 && daemon > 1 && is_running(daemon, identity))
		stop(daemon, identity);
}

void qp_shared_daemon_leave(void)
{
	g_autofree char *mark = run_file(MARK);
	if (access(mark, F_OK) != 0)
		return;
	int lock = qp_shared_daemon_lock();
	leave_locked(mark);
	qp_close(&lock);
}
