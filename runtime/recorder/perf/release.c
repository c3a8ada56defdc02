#include "runtime/recorder/perf/release.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/paths.h"

static void detach(G_GNUC_UNUSED void *unused)
{
	setsid();
}

static int start(const char *job, char **arguments, const int *fds, int count, GError **error)
{
	g_autofree char *program = qp_path_in_lib("qprof/perf-release");
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add_many(builder, program, job, NULL);
	g_strv_builder_addv(builder, (const char **)arguments);
	g_auto(GStrv) command = g_strv_builder_end(builder);

	g_autofree int *targets = g_new(int, count);
	for (int i = 0; i < count; i++)
		targets[i] = STDERR_FILENO + 1 + i;
	int lifeline = -1;
	g_spawn_async_with_pipes_and_fds(
		"/", (const char *const *)command, NULL,
		G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
		detach, NULL, -1, -1, -1, fds, targets, count, NULL, &lifeline, NULL, NULL, error);
	return lifeline;
}

int qp_release_events_later(const int *events, int count)
{
	return start("events", (char *[]){ NULL }, events, count, NULL);
}

int qp_release_probes_later(int uprobe_events, char **commands, GError **error)
{
	int fds[] = { uprobe_events, (int)syscall(SYS_pidfd_open, getpid(), 0) };
	if (fds[1] < 0) {
		qp_fail(error, "probes need pidfd_open, of Linux 5.3: %s", g_strerror(errno));
		return -1;
	}
	int lifeline = start("probes", commands, fds, G_N_ELEMENTS(fds), error);
	close(fds[1]);
	return lifeline;
}
