#include "runtime/recorder/lttng/session_owner.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/fork.h"
#include "runtime/recorder/lttng/session.h"
#include "runtime/recorder/lttng/wait_pages.h"
#include "runtime/recorder/lttng/writer.h"

#define CHECK_PERIOD_MS 500
#define LOCAL_LIMIT_S 60
#define RELAY_LIMIT_S 10

enum request {
	BEGIN,
	SAVE_SNAPSHOT
};

/* liblttng-ctl's switch for printing its errors, which we report ourselves. */
extern int lttng_opt_quiet;

static struct qp_daemon daemon_in_use;
static volatile sig_atomic_t gave_up;

/* liblttng-ctl has no timeouts, but a call returns once the daemon that it waits for is dead. */
static void give_up(int number)
{
	(void)number;
	gave_up = true;
	if (daemon_in_use.is_private && daemon_in_use.child)
		kill(-daemon_in_use.child, SIGKILL);
	else
		_exit(QP_ERROR_FAILED);
}

static void detach_from_recorder(void)
{
	sigset_t blocked;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGALRM);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	/* Out of reach of the terminal, and of a kill of the recorder's process group. */
	setsid();
	prctl(PR_SET_NAME, "qprof-keeper");
	qp_silence(STDIN_FILENO);
	qp_silence(STDOUT_FILENO);
	lttng_opt_quiet = 1;
}

static void send_message(int socket, struct qp_owner_message message, const GError *error)
{
	g_strlcpy(message.text, error ? error->message : "", sizeof(message.text));
	send(socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static void save_snapshot(int socket, const struct qp_session *session)
{
	g_autoptr(GError) error = NULL;
	bool saved = qp_session_save_snapshot(session, &error);
	send_message(socket,
		     (struct qp_owner_message){ .kind = saved ? QP_OWNER_SNAPSHOT_SAVED
							      : QP_OWNER_SNAPSHOT_FAILED },
		     error);
}

/* Until the recorder finishes or dies. */
static bool serve(int socket, struct qp_session *session, GError **error)
{
	struct qp_owner_message ready = {
		.kind = QP_OWNER_READY,
		.has_kernel = session->kernel != NULL,
		.has_private_daemon = session->daemon->is_private,
		.has_one_buffer = session->daemon->has_one_buffer,
		.wants_function_events = session->needs_restart && session->events,
	};
	g_strlcpy(ready.lttng_home, qp_daemon_home(session->daemon), sizeof(ready.lttng_home));
	send_message(socket, ready, session->kernel_error);
	for (;;) {
		char request;
		alarm(LOCAL_LIMIT_S);
		if (poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, CHECK_PERIOD_MS) <= 0) {
			if (!qp_session_is_alive(session))
				return qp_fail(error, "the LTTng daemon died, or its session was "
						      "destroyed.");
		} else if (recv(socket, &request, 1, 0) != 1) {
			return true;
		} else if (request == SAVE_SNAPSHOT) {
			save_snapshot(socket, session);
		} else if (qp_session_begin(session, error)) {
			send_message(socket, (struct qp_owner_message){ .kind = QP_OWNER_BEGUN },
				     NULL);
		} else {
			return false;
		}
	}
}

static void own_session(int socket, const struct qp_lttng_plan *plan)
{
	g_autoptr(GError) error = NULL;
	struct qp_owner_message last = { .kind = QP_OWNER_FAILED };
	struct qp_session session = { 0 };
	struct qp_wait_pages pages;
	qp_wait_pages_note(&pages);

	alarm(3 * LOCAL_LIMIT_S);
	bool open = qp_daemon_open(&daemon_in_use, plan, &error) &&
		    qp_session_open(&session, plan, &daemon_in_use, &error);
	qp_daemon_unlock(&daemon_in_use);
	if (open && serve(socket, &session, &error)) {
		alarm(plan->url ? RELAY_LIMIT_S : LOCAL_LIMIT_S);
		last.kind = QP_OWNER_FINISHED;
		qp_session_flush(&session, &last.discarded_events, &error);
	}
	if (gave_up) {
		g_clear_error(&error);
		qp_fail(&error, plan->url ? "the relay daemon does not answer."
					  : "the LTTng daemon does not answer.");
	}
	qp_session_close(&session);
	alarm(LOCAL_LIMIT_S);
	qp_daemon_close(&daemon_in_use);
	send_message(socket, last, error);
	qp_wait_pages_sweep(&pages);
}

bool qp_session_owner_start(struct qp_session_owner *owner, const struct qp_lttng_plan *plan,
			    GError **error)
{
	int socket;
	pid_t pid = qp_fork_with_socket(SOCK_SEQPACKET, &socket, error);
	if (pid == 0) {
		detach_from_recorder();
		own_session(socket, plan);
		_exit(0);
	}
	*owner = (struct qp_session_owner){ .pid = MAX(pid, 0), .socket = socket };
	return pid > 0;
}

void qp_session_owner_join(struct qp_session_owner *owner)
{
	if (!owner->pid)
		return;
	qp_session_owner_ask_to_finish(owner);
	/* Its end of the socket closes as it exits, whoever reaps it. */
	struct qp_owner_message unread;
	while (recv(owner->socket, &unread, sizeof(unread), 0) > 0)
		;
	waitpid(owner->pid, NULL, 0);
	qp_close(&owner->socket);
	owner->pid = 0;
}

struct qp_owner_message qp_session_owner_read(const struct qp_session_owner *owner)
{
	struct qp_owner_message message;
	if (TEMP_FAILURE_RETRY(recv(owner->socket, &message, sizeof(message), 0)) ==
	    sizeof(message))
		return message;
	return (struct qp_owner_message){
		.kind = QP_OWNER_FAILED,
		.text = "the LTTng daemon does not answer, or qprof-keeper was killed. "
			"`lttng list` shows whether a session is left.",
	};
}

static void ask(const struct qp_session_owner *owner, enum request request)
{
	send(owner->socket, &(char){ (char)request }, 1, MSG_NOSIGNAL);
}

bool qp_session_owner_begin(const struct qp_session_owner *owner,
			    const struct qp_owner_message *ready, GError **error)
{
	if (ready->wants_function_events && !qp_writer_declare_function_events(error))
		return false;
	ask(owner, BEGIN);
	struct qp_owner_message message = qp_session_owner_read(owner);
	return message.kind == QP_OWNER_BEGUN || qp_fail(error, "%s", message.text);
}

void qp_session_owner_ask_for_snapshot(const struct qp_session_owner *owner)
{
	ask(owner, SAVE_SNAPSHOT);
}

void qp_session_owner_ask_to_finish(const struct qp_session_owner *owner)
{
	shutdown(owner->socket, SHUT_WR);
}
