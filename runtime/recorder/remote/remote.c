#include "runtime/recorder/remote/remote.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/loops.h"
#include "common/relay_daemon.h"
#include "common/trace_files.h"
#include "common/trace_folder.h"
#include "runtime/recorder/lttng/relay.h"
#include "runtime/recorder/program.h"
#include "runtime/recorder/remote/ssh.h"
#include "runtime/recorder/signals.h"
#include "tracepoints/recorder/recorder_format.h"

/* The tunnel's ports on the target: below those that its kernel hands out, so rarely taken. */
#define FIRST_PORT 10000
#define LAST_PORT 32000
/* The Ctrl-C that gives up on a target which does not react. */
#define LAST_INTERRUPT 3
/* Of a stream: more than the packets that follow the last drain. */
#define SEARCHED_TAIL (4 * QP_MIB)

struct link {
	const struct qp_options *options;
	struct qp_control_channel *control;
	GPid ssh;
	int signals;
	int commands;                  /* ssh's input */
	struct qp_line_reader answers; /* its output, unless that is the program's */
	bool answered, exited, ended;
	unsigned interrupts;
	int wait_status;
};

static bool wants_json(const struct link *link)
{
	return link->control->answers >= 0 || !link->options->program;
}

/* A relay on our loopback is out of the target's reach, so ssh carries its two connections. */
static void add_tunnel(const char *url, GStrvBuilder *ssh_options, GStrvBuilder *arguments)
{
	struct qp_relay_address relay;
	if (!url || !qp_relay_parse(url, &relay, NULL) || !qp_relay_is_loopback(&relay))
		return;
	int port = g_random_int_range(FIRST_PORT, LAST_PORT);
	g_autofree char *control =
		g_strdup_printf("-R127.0.0.1:%d:[%s]:%u", port, relay.host, relay.control_port);
	g_autofree char *data =
		g_strdup_printf("-R127.0.0.1:%d:[%s]:%u", port + 1, relay.host, relay.data_port);
	g_autofree char *far_end = g_strdup_printf("--on-target-url=net://127.0.0.1:%d:%d%s", port,
						   port + 1, relay.path);
	g_strv_builder_add_many(ssh_options, "-oExitOnForwardFailure=yes", control, data, NULL);
	g_strv_builder_add(arguments, far_end);
}

static GStrv recording_command(const struct link *link, const char *url, GError **error)
{
	g_autoptr(GStrvBuilder) option_list = g_strv_builder_new();
	g_autoptr(GStrvBuilder) argument_list = g_strv_builder_new();
	g_strv_builder_add_many(
		argument_list, link->options->verb == QP_VERB_RECORD ? "record" : "attach",
		"--on-target", wants_json(link) ? QP_ON_TARGET_JSON : QP_ON_TARGET_TEXT, NULL);
	add_tunnel(url, option_list, argument_list);
	g_strv_builder_addv(argument_list, (const char **)link->options->arguments);
	g_auto(GStrv) options = g_strv_builder_end(option_list);
	g_auto(GStrv) arguments = g_strv_builder_end(argument_list);
	return qp_ssh_command(link->options->target, options, (const char *const *)arguments,
			      error);
}

/* ssh needs the terminal for its prompts, but must outlive Ctrl-C to bring the trace's end. */
static void prepare_ssh(void *unused)
{
	(void)unused;
	qp_signals_restore();
	(void)signal(SIGINT, SIG_IGN);
	(void)signal(SIGQUIT, SIG_IGN);
}

static void send_line(struct link *link, const char *line)
{
	g_autofree char *whole = g_strconcat(line, "\n", NULL);
	qp_write_text(link->commands, whole);
}

static void pass_signals(struct link *link)
{
	for (struct qp_signal received; qp_signals_read(link->signals, &received);) {
		if (received.number == SIGCHLD) {
			link->ended |= waitpid(link->ssh, &link->wait_status, WNOHANG) == link->ssh;
			continue;
		}
		g_autofree char *line = g_strdup_printf(QP_HOST_SIGNAL " %d", received.number);
		send_line(link, line);
		if (!qp_signal_asks_for_snapshot(received.number) &&
		    ++link->interrupts >= LAST_INTERRUPT && !link->ended)
			kill(link->ssh, SIGKILL);
	}
}

static void pass_commands(struct link *link)
{
	g_auto(GStrv) lines = qp_line_reader_read(&link->control->commands);
	for (char **line = lines; *line; line++)
		send_line(link, *line);
	if (link->control->commands.fd < 0 && link->control->has_parent)
		qp_close(&link->commands);
}

static void pass_answers(struct link *link)
{
	g_auto(GStrv) lines = qp_line_reader_read(&link->answers);
	for (char **line = lines; *line; line++) {
		/* What is not JSON is the chatter of the target's login scripts. */
		json_auto_t *answer = json_loads(*line, 0, NULL);
		const char *event = json_string_value(json_object_get(answer, "event"));
		if (!event)
			continue;
		link->answered = true;
		link->exited |= g_str_equal(event, "exited");
		qp_control_channel_announce(link->control, event, json_incref(answer));
	}
}

static void serve(struct link *link)
{
	for (;;) {
		/* Until the target answers, what is typed may be a password for ssh. */
		bool listens = !link->ended && (link->answered || !link->control->is_terminal);
		struct pollfd fds[] = {
			{ link->signals, POLLIN, 0 },
			{ listens ? link->control->commands.fd : -1, POLLIN, 0 },
			{ link->answers.fd, POLLIN, 0 },
		};
		if (poll(fds, G_N_ELEMENTS(fds), link->ended ? 0 : -1) == 0)
			return;
		if (fds[0].revents)
			pass_signals(link);
		if (fds[1].revents)
			pass_commands(link);
		if (fds[2].revents)
			pass_answers(link);
	}
}

static bool run_ssh(struct link *link, const char *url, GError **error)
{
	g_auto(GStrv) words = recording_command(link, url, error);
	g_autoptr(GError) cause = NULL;
	if (!words)
		return false;
	int answers = -1;
	if (!g_spawn_async_with_pipes(NULL, words, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_ssh,
				      NULL, &link->ssh, &link->commands,
				      wants_json(link) ? &answers : NULL, NULL, &cause))
		return qp_ssh_fail_to_start(cause, error);
	link->answers.fd = answers;
	serve(link);
	qp_close(&answers);
	qp_close(&link->commands);
	qp_line_reader_clear(&link->answers);
	bool failed =
		WIFSIGNALED(link->wait_status) || WEXITSTATUS(link->wait_status) == QP_SSH_FAILED;
	return !failed || link->exited || qp_ssh_fail_to_connect(link->options->target, error);
}

/* The target's standard output may be its program's, so it tells this only in the trace. */
static enum qp_trace_content content_of(const struct qp_trace_files *files)
{
	QP_FOR_EACH(const char, path, files->streams) {
		g_autoptr(GMappedFile) stream = g_mapped_file_new(path, FALSE, NULL);
		size_t size = stream ? g_mapped_file_get_length(stream) : 0;
		if (size < sizeof(QP_NO_CALLS_TAG))
			continue;
		size_t tail = MIN(size, SEARCHED_TAIL);
		const char *tag = memmem(g_mapped_file_get_contents(stream) + size - tail, tail - 1,
					 QP_NO_CALLS_TAG, sizeof(QP_NO_CALLS_TAG));
		if (tag)
			return tag[sizeof(QP_NO_CALLS_TAG)] ? QP_HOLDS_THREADS : QP_HOLDS_NOTHING;
	}
	return QP_HOLDS_FUNCTIONS;
}

static bool record_to_folder(struct link *link, const char *path, GError **error)
{
	g_autoptr(qp_trace_folder) output = qp_trace_folder_create(path, error);
	if (!output)
		return false;
	g_autofree char *folder =
		g_build_filename(qp_trace_folder_path(output), QP_TRACE_FOLDER_RELAYED, NULL);
	struct qp_relay_daemon receiver;
	bool ran = qp_relay_daemon_start(&receiver, folder, error) &&
		   run_ssh(link, receiver.url, error);
	qp_relay_daemon_stop(&receiver);
	g_auto(qp_trace_files) files = qp_trace_files_list(qp_trace_folder_path(output));
	g_autoptr(GError) not_kept = NULL;
	if (!files.streams->len && !files.foreign)
		return ran;
	if (qp_trace_folder_finish(output, content_of(&files), &not_kept))
		qp_trace_folder_print_next_step(path);
	else
		qp_inform("%s", not_kept->message);
	return ran;
}

static bool record_to_url(struct link *link, const char *url, GError **error)
{
	/* A tunnel accepts connections even if there is nothing at its end. */
	struct qp_relay_address relay;
	if (url && qp_relay_parse(url, &relay, NULL) && qp_relay_is_loopback(&relay)) {
		int probe = qp_relay_watch(url, error);
		if (probe < 0)
			return false;
		close(probe);
	}
	return run_ssh(link, url, error);
}

int qp_remote_record(const struct qp_options *options, struct qp_control_channel *control)
{
	g_autoptr(GError) error = NULL;
	struct link link = { .options = options, .control = control, .signals = qp_signals_open() };
	const char *folder = qp_options_folder(options);
	bool ran = folder ? record_to_folder(&link, folder, &error)
			  : record_to_url(&link, options->url, &error);
	qp_close(&link.signals);
	return ran ? qp_shell_status(link.wait_status) : qp_control_channel_report(control, error);
}

int qp_remote_query(const char *target, const char *const *arguments)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) cause = NULL;
	g_auto(GStrv) words = qp_ssh_command(target, NULL, arguments, &error);
	int wait_status = 0;
	if (words && !g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
				   &wait_status, &cause))
		qp_ssh_fail_to_start(cause, &error);
	else if (qp_shell_status(wait_status) == QP_SSH_FAILED)
		qp_ssh_fail_to_connect(target, &error);
	return error ? qp_error_report(error) : qp_shell_status(wait_status);
}
