#include "common/relay_daemon.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/paths.h"

#define START_LIMIT_US (30 * G_TIME_SPAN_SECOND)
#define PROBE_PERIOD_MS 2

/* Its input ends when we do, even by SIGKILL. Its output ends when the daemon does. */
static const char guard_script[] =
	"\"$@\" </dev/null & trap '' HUP INT QUIT TERM; exec >/dev/null; "
	"read -r _; kill $!; wait; rm -rf -- \"$LTTNG_HOME\"";

enum {
	CONTROL,
	DATA,
	LIVE,
	PORTS
};

static struct sockaddr_in loopback(unsigned port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons((uint16_t)port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

/* Keeps a free port from others; the daemon can still bind it, as both allow reuse. */
static int reserve_port(unsigned *port)
{
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, (struct sockaddr *)&address, size))
		getsockname(fd, (struct sockaddr *)&address, &size);
	*port = ntohs(address.sin_port);
	return fd;
}

static bool listens(unsigned port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return false;
	bool connected = !connect(fd, (struct sockaddr *)&address, sizeof(address));
	close(fd);
	return connected;
}

static bool wait_until_ready(const unsigned ports[PORTS], int output)
{
	int64_t limit_us = g_get_monotonic_time() + START_LIMIT_US;
	for (int i = 0; i < PORTS; i++)
		while (!listens(ports[i]))
			if (poll(&(struct pollfd){ output, 0, 0 }, 1, PROBE_PERIOD_MS) > 0 ||
			    g_get_monotonic_time() > limit_us)
				return false;
	return true;
}

static void prepare_guard(void *unused G_GNUC_UNUSED)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	(void)signal(SIGTERM, SIG_DFL);
	/* Ctrl-C is for the recording, whose end the daemon must still receive. */
	setsid();
}

/* LD_PRELOAD cannot spell a path with a space, so the loader gets the folder separately. */
static GStrv shut_out_other_users(GStrv environment)
{
	g_autofree char *ours = qp_path_in_lib("qprof");
	const char *others = g_environ_getenv(environment, "LD_LIBRARY_PATH");
	g_autofree char *folders = g_strjoin(":", ours, others && *others ? others : NULL, NULL);
	environment = g_environ_setenv(environment, "LD_LIBRARY_PATH", folders, true);
	return g_environ_setenv(environment, "LD_PRELOAD", "private-relay.so", true);
}

static bool spawn(struct qp_relay_daemon *daemon, const char *program, const unsigned ports[PORTS],
		  GError **error)
{
	g_autofree char *control = g_strdup_printf("-Ctcp://127.0.0.1:%u", ports[CONTROL]);
	g_autofree char *data = g_strdup_printf("-Dtcp://127.0.0.1:%u", ports[DATA]);
	g_autofree char *live = g_strdup_printf("-Ltcp://127.0.0.1:%u", ports[LIVE]);
	const char *words[] = { "/bin/sh", "-c", guard_script, "qprof-relay",  program, control,
				data,      live, "--output",   daemon->folder, NULL };
	g_autofree char *health = g_build_filename(daemon->scratch, "health", NULL);
	g_auto(GStrv) environment =
		g_environ_setenv(g_get_environ(), "LTTNG_RELAYD_HEALTH", health, true);
	environment = g_environ_setenv(environment, "LTTNG_HOME", daemon->scratch, true);
	environment = shut_out_other_users(environment);
	int output = -1;
	if (!g_spawn_async_with_pipes(
		    "/", (char **)words, environment,
		    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
		    prepare_guard, NULL, &daemon->guard, &daemon->lifeline, &output, NULL, error))
		return false;
	bool ready = wait_until_ready(ports, output);
	close(output);
	return ready || qp_fail(error, "lttng-relayd did not start on 127.0.0.1. See that the "
				       "loopback interface is up, or run it by hand to see why.");
}

bool qp_relay_daemon_start(struct qp_relay_daemon *daemon, const char *folder, GError **error)
{
	*daemon = (struct qp_relay_daemon){ 0 };
	g_autofree char *program = g_find_program_in_path("lttng-relayd");
	if (!program)
		return qp_fail(error, "lttng-relayd, which receives the trace here, was not found. "
				      "Install it: sudo apt-get install lttng-tools");
	g_autofree char *scratch = g_dir_make_tmp("qprof-XXXXXX", NULL);
	if (!scratch)
		return qp_fail(error,
			       "cannot make a folder in %s: %s. Set TMPDIR to another place.",
			       g_get_tmp_dir(), g_strerror(errno));
	daemon->scratch = g_canonicalize_filename(scratch, NULL);
	daemon->folder = g_canonicalize_filename(folder ? folder : "traces",
						 folder ? NULL : daemon->scratch);
	unsigned ports[PORTS];
	int reserved[PORTS];
	for (int i = 0; i < PORTS; i++)
		reserved[i] = reserve_port(&ports[i]);
	daemon->url = g_strdup_printf("net://127.0.0.1:%u:%u", ports[CONTROL], ports[DATA]);
	daemon->live_url = g_strdup_printf("net://127.0.0.1:%u", ports[LIVE]);
	bool started = spawn(daemon, program, ports, error);
	for (int i = 0; i < PORTS; i++)
		qp_close(&reserved[i]);
	return started;
}

void qp_relay_daemon_stop(struct qp_relay_daemon *daemon)
{
	if (daemon->guard) {
		close(daemon->lifeline);
		TEMP_FAILURE_RETRY(waitpid(daemon->guard, NULL, 0));
	} else if (daemon->scratch) {
		rmdir(daemon->scratch);
	}
	g_free(daemon->url);
	g_free(daemon->live_url);
	g_free(daemon->scratch);
	g_free(daemon->folder);
	*daemon = (struct qp_relay_daemon){ 0 };
}
