#include "runtime/recorder/remote/receiver.h"

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/lttng/relay.h"
#include "runtime/recorder/signals.h"

#define START_LIMIT_NS (30 * QP_SECOND)

enum {
	CONTROL,
	DATA,
	LIVE,
	PORTS
};

static void find_free_ports(unsigned ports[PORTS])
{
	int sockets[PORTS];
	for (int i = 0; i < PORTS; i++) {
		struct sockaddr_in address = { .sin_family = AF_INET,
					       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
		socklen_t size = sizeof(address);
		sockets[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (bind(sockets[i], (struct sockaddr *)&address, size) == 0)
			getsockname(sockets[i], (struct sockaddr *)&address, &size);
		ports[i] = ntohs(address.sin_port);
	}
	for (int i = 0; i < PORTS; i++)
		qp_close(&sockets[i]);
}

static void prepare_child(void *unused)
{
	(void)unused;
	qp_signals_restore();
	/* Ctrl-C is for the recording, whose end it must still receive. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool wait_until_ready(struct qp_receiver *receiver, GError **error)
{
	for (uint64_t limit = qp_now_ns() + START_LIMIT_NS; qp_now_ns() < limit;
	     qp_sleep_ns(2 * QP_MS)) {
		int link = qp_relay_watch(receiver->url, NULL);
		if (link >= 0) {
			close(link);
			return true;
		}
		if (waitpid(receiver->pid, NULL, WNOHANG) == receiver->pid) {
			receiver->pid = 0;
			break;
		}
	}
	return qp_fail(error, "lttng-relayd did not start. Run it by hand to see why.");
}

bool qp_receiver_start(struct qp_receiver *receiver, const char *folder, GError **error)
{
	unsigned ports[PORTS];
	find_free_ports(ports);
	*receiver = (struct qp_receiver){
		.url = g_strdup_printf("net://127.0.0.1:%u:%u", ports[CONTROL], ports[DATA]),
		.scratch = g_dir_make_tmp("qprof-XXXXXX", error),
	};
	if (!receiver->scratch)
		return false;
	g_autofree char *control =
		g_strdup_printf("--control-port=tcp://127.0.0.1:%u", ports[CONTROL]);
	g_autofree char *data = g_strdup_printf("--data-port=tcp://127.0.0.1:%u", ports[DATA]);
	g_autofree char *live = g_strdup_printf("--live-port=tcp://127.0.0.1:%u", ports[LIVE]);
	const char *words[] = { "lttng-relayd", control, data, live, "--output", folder, NULL };
	g_autofree char *health = g_build_filename(receiver->scratch, "health", NULL);
	g_auto(GStrv) environment =
		g_environ_setenv(g_get_environ(), "LTTNG_RELAYD_HEALTH", health, true);
	environment = g_environ_setenv(environment, "LTTNG_HOME", receiver->scratch, true);
	if (!g_spawn_async("/", (char **)words, environment,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
			   prepare_child, NULL, &receiver->pid, NULL))
		return qp_fail(
			error,
			"lttng-relayd, which receives the trace here, was not found. Install "
			"it: sudo apt-get install lttng-tools");
	return wait_until_ready(receiver, error);
}

void qp_receiver_stop(struct qp_receiver *receiver)
{
	if (receiver->pid) {
		kill(receiver->pid, SIGTERM);
		waitpid(receiver->pid, NULL, 0);
	}
	if (receiver->scratch)
		qp_remove_tree(receiver->scratch);
	g_free(receiver->scratch);
	g_free(receiver->url);
	*receiver = (struct qp_receiver){ 0 };
}
