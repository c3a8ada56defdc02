#include "analyzer/live/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/input/traces/discovery.h"
#include "analyzer/live/copy.h"
#include "analyzer/live/follower.h"
#include "analyzer/live/recorder.h"
#include "common/files.h"
#include "common/lines.h"
#include "common/relay_daemon.h"

#define OUTPUT_TAIL 4096
#define HOUSEKEEPING_MS 500
#define ANSWER_LIMIT_US (15 * G_TIME_SPAN_SECOND)
#define EXIT_LIMIT_US (10 * G_TIME_SPAN_SECOND)
#define FLUSH_LIMIT_US (5 * G_TIME_SPAN_SECOND)
#define FLUSH_POLL_US (50 * G_TIME_SPAN_MILLISECOND)
#define DISK_RESERVE (64 * QP_MIB)

struct qp_capture {
	struct qp_relay_daemon relay;
	struct qp_follower *follower; /* NULL for a flight recorder, which is not live */
	GPid recorder;
	int control;
	int output; /* a file, as a pipe would kill a launched program once we have gone */
	GThread *listener;

	GMutex asking; /* one command at a time */
	GMutex lock;   /* for the rest */
	GCond changed;
	struct qp_capture_status status;
	unsigned asked, answered;
	char *refusal;                 /* of the last command that was answered */
	enum qp_trace_content content; /* as the recorder last said */
	GPtrArray *snapshots;          /* their reasons */
	bool launches, has_started, recorder_ended, lacks_room;
};

const char *qp_capture_state_name(enum qp_capture_state state)
{
	static const char *const names[] = { "starting", "recording", "suspended",
					     "stopping", "finished",  "failed" };
	return names[state];
}

void qp_capture_status_clear(struct qp_capture_status *status)
{
	g_free(status->problem);
	g_free(status->output);
	g_strfreev(status->snapshots);
	*status = (struct qp_capture_status){ 0 };
}

static void replace_text(char **text, const char *value)
{
	g_free(*text);
	*text = g_strdup(value);
}

/* Also gives the disk space of what came before back. */
static char *read_output(int fd)
{
	struct stat file = { 0 };
	fstat(fd, &file);
	off_t start = MAX(file.st_size - OUTPUT_TAIL, 0);
	if (start > OUTPUT_TAIL)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start - OUTPUT_TAIL);
	char bytes[OUTPUT_TAIL];
	ssize_t size = pread(fd, bytes, sizeof(bytes), start);
	return size > 0 ? g_utf8_make_valid(bytes, size) : g_strdup("");
}

static void take_state(struct qp_capture_status *status, const char *name)
{
	if (status->state < QP_CAPTURE_STOPPING)
		status->state = g_strcmp0(name, "stopped") == 0     ? QP_CAPTURE_STOPPING
				: g_strcmp0(name, "suspended") == 0 ? QP_CAPTURE_SUSPENDED
								    : QP_CAPTURE_RECORDING;
}

/* With the lock held. The answer is counted, whether or not anyone waits for it. */
static void send_line(struct qp_capture *capture, const char *line)
{
	send(capture->control, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
	capture->asked++;
}

static void take_event(struct qp_capture *capture, const char *event, const json_t *details)
{
	struct qp_capture_status *status = &capture->status;
	const char *message = json_string_value(json_object_get(details, "message"));
	const char *holds = json_string_value(json_object_get(details, "holds"));
	if (holds)
		capture->content = qp_trace_content_parse(holds);
	if (g_str_equal(event, "started")) {
		status->pid = (int)json_integer_value(json_object_get(details, "pid"));
		capture->has_started = true;
		send_line(capture, "status\n");
	} else if (g_str_equal(event, "status") || g_str_equal(event, "refused")) {
		capture->answered++;
		replace_text(&capture->refusal, message);
		if (!message)
			take_state(status, json_string_value(json_object_get(details, "state")));
	} else if (g_str_equal(event, "snapshot")) {
		const char *reason = json_string_value(json_object_get(details, "reason"));
		g_ptr_array_add(capture->snapshots, g_strdup(reason ? reason : ""));
	} else if (g_str_equal(event, "warning")) {
		replace_text(&status->problem, message);
	} else if (g_str_equal(event, "error")) {
		replace_text(&status->problem, message ? message : "the recording failed.");
		status->state = QP_CAPTURE_FAILED;
	} else if (g_str_equal(event, "finished")) {
		status->state = QP_CAPTURE_FINISHED;
	} else if (g_str_equal(event, "exited")) {
		status->exited = true;
		status->exit_status = (int)json_integer_value(json_object_get(details, "status"));
		status->signal = (int)json_integer_value(json_object_get(details, "signal"));
	}
}

static void take_lines(struct qp_capture *capture, struct qp_line_reader *source)
{
	g_auto(GStrv) lines = qp_line_reader_read(source);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	for (char **line = lines; *line; line++) {
		json_auto_t *details = json_loads(*line, 0, NULL);
		const char *event = json_string_value(json_object_get(details, "event"));
		if (event)
			take_event(capture, event, details);
	}
	g_cond_broadcast(&capture->changed);
}

/* The recorder cannot see the relay's disk. */
static void keep_house(struct qp_capture *capture)
{
	g_free(read_output(capture->output));
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	if (capture->status.state >= QP_CAPTURE_STOPPING || capture->lacks_room ||
	    qp_free_bytes(capture->relay.scratch) >= DISK_RESERVE)
		return;
	capture->lacks_room = true;
	send_line(capture, "stop\n");
	g_free(capture->status.problem);
	capture->status.problem = g_strdup_printf(
		"the recording ended early, as %s is nearly full. Make room, or set TMPDIR.",
		g_get_tmp_dir());
}

static void take_end(struct qp_capture *capture)
{
	g_autofree char *output = read_output(capture->output);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	struct qp_capture_status *status = &capture->status;
	if (status->state == QP_CAPTURE_STARTING) {
		g_free(status->problem);
		status->problem = qp_recorder_complaint(output);
	} else if (status->state < QP_CAPTURE_FINISHED) {
		replace_text(&status->problem, "the recorder died, so the recording ends early.");
	}
	if (status->state != QP_CAPTURE_FINISHED) {
		status->state = QP_CAPTURE_FAILED;
		capture->content = QP_HOLDS_FUNCTIONS; /* it may have, since it last answered */
	}
	capture->recorder_ended = true;
	g_cond_broadcast(&capture->changed);
}

static bool has_exited(GPid pid)
{
	siginfo_t child = { 0 };
	return waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid;
}

static gpointer listen_to_recorder(gpointer data)
{
	struct qp_capture *capture = data;
	struct qp_line_reader lines = { .fd = capture->control };
	while (lines.fd >= 0) {
		/* Its helpers may hold the socket for longer than it does. */
		bool gone = has_exited(capture->recorder);
		if (poll(&(struct pollfd){ lines.fd, POLLIN, 0 }, 1, gone ? 0 : HOUSEKEEPING_MS) >
		    0)
			take_lines(capture, &lines);
		else if (gone)
			break;
		else
			keep_house(capture);
	}
	qp_line_reader_clear(&lines);
	take_end(capture);
	return NULL;
}

static bool start_recorder(struct qp_capture *capture, const struct qp_capture_request *request,
			   GError **error)
{
	g_autofree char *path = g_build_filename(capture->relay.scratch, "output", NULL);
	int ends[2];
	capture->output = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (capture->output < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return qp_fail(error, "cannot start the recorder: %s", g_strerror(errno));
	capture->control = ends[0];
	bool started = qp_recorder_start(request, capture->relay.url, ends[1], capture->output,
					 &capture->recorder, error);
	close(ends[1]);
	if (started)
		capture->listener = g_thread_new("qprof-capture", listen_to_recorder, capture);
	return started;
}

struct qp_capture *qp_capture_start(const struct qp_capture_request *request, GError **error)
{
	g_autoptr(qp_capture) capture = g_new0(struct qp_capture, 1);
	capture->control = capture->output = -1;
	capture->content = QP_HOLDS_FUNCTIONS;
	capture->launches = request->program && !request->process;
	capture->snapshots = g_ptr_array_new_null_terminated(0, g_free, TRUE);
	g_mutex_init(&capture->asking);
	g_mutex_init(&capture->lock);
	g_cond_init(&capture->changed);
	if (!qp_relay_daemon_start(&capture->relay, request->folder, error))
		return NULL;
	struct qp_follower_request following = { capture->relay.live_url, request->sysroot,
						 request->symbols, request->spans };
	if (!request->options->flight_recorder) {
		capture->follower = qp_follower_start(&following, error);
		if (!capture->follower)
			return NULL;
	}
	return start_recorder(capture, request, error) ? g_steal_pointer(&capture) : NULL;
}

static void end_recorder(struct qp_capture *capture)
{
	/* The end of its commands makes it detach. */
	shutdown(capture->control, SHUT_WR);
	int64_t until_us = g_get_monotonic_time() + EXIT_LIMIT_US;
	g_mutex_lock(&capture->lock);
	while (!capture->recorder_ended &&
	       g_cond_wait_until(&capture->changed, &capture->lock, until_us))
		continue;
	if (!capture->recorder_ended)
		kill(capture->recorder, SIGKILL);
	g_mutex_unlock(&capture->lock);
	g_thread_join(capture->listener);
	TEMP_FAILURE_RETRY(waitpid(capture->recorder, NULL, 0));
}

void qp_capture_destroy(struct qp_capture *capture)
{
	if (!capture)
		return;
	if (capture->listener)
		end_recorder(capture);
	qp_follower_destroy(capture->follower);
	qp_relay_daemon_stop(&capture->relay);
	qp_close(&capture->control);
	qp_close(&capture->output);
	qp_capture_status_clear(&capture->status);
	g_free(capture->refusal);
	g_ptr_array_unref(capture->snapshots);
	g_cond_clear(&capture->changed);
	g_mutex_clear(&capture->lock);
	g_mutex_clear(&capture->asking);
	g_free(capture);
}

void qp_capture_get_status(struct qp_capture *capture, struct qp_capture_status *status)
{
	qp_capture_status_clear(status);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	*status = capture->status;
	status->problem = g_strdup(status->problem);
	status->output = read_output(capture->output);
	status->snapshots = g_strdupv((char **)capture->snapshots->pdata);
	status->runs_on = capture->launches && status->state == QP_CAPTURE_FINISHED &&
			  !status->exited && !capture->recorder_ended;
}

struct qp_snapshot *qp_capture_snapshot(struct qp_capture *capture)
{
	return capture->follower ? qp_follower_snapshot(capture->follower) : qp_snapshot_create();
}

static char *command_line(const char *command, char **words, GError **error)
{
	g_autoptr(GString) line = g_string_new(command);
	for (; words && *words; words++) {
		g_autofree char *quoted = g_shell_quote(*words);
		g_string_append_printf(line, " %s", quoted);
	}
	if (*command && !strchr(line->str, '\n') && line->len <= QP_MAX_LINE)
		return g_strconcat(line->str, "\n", NULL);
	qp_fail(error, "a command must be one line, of 64 KiB at most.");
	return NULL;
}

bool qp_capture_command(struct qp_capture *capture, const char *command, char **words,
			GError **error)
{
	g_autofree char *line = command_line(command, words, error);
	if (!line)
		return false;
	g_autoptr(GMutexLocker) asking = g_mutex_locker_new(&capture->asking);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	send_line(capture, line);
	unsigned number = capture->asked;
	int64_t until_us = g_get_monotonic_time() + ANSWER_LIMIT_US;
	while (capture->answered < number && !capture->recorder_ended)
		if (!g_cond_wait_until(&capture->changed, &capture->lock, until_us))
			return qp_fail(error, "the recorder does not answer.");
	if (capture->answered < number)
		return qp_fail(error, "the recording has ended.");
	return !capture->refusal || qp_fail(error, "%s", capture->refusal);
}

bool qp_capture_save(struct qp_capture *capture, const char *path, GError **error)
{
	qp_capture_command(capture, "status", NULL, NULL);
	g_mutex_lock(&capture->lock);
	enum qp_trace_content content = capture->content;
	g_mutex_unlock(&capture->lock);
	return qp_copy_relayed(capture->relay.folder, path, content, error);
}

/* A dead recorder's session is ended by its owner, which first sends what the buffers hold. */
static void await_flush(struct qp_capture *capture)
{
	int64_t until_us = g_get_monotonic_time() + FLUSH_LIMIT_US;
	for (; capture->follower && g_get_monotonic_time() < until_us; g_usleep(FLUSH_POLL_US)) {
		g_autoptr(qp_snapshot) snapshot = qp_capture_snapshot(capture);
		if (qp_snapshot_is_final(snapshot))
			return;
	}
}

bool qp_capture_has_trace(struct qp_capture *capture)
{
	g_mutex_lock(&capture->lock);
	bool may_have = capture->has_started && capture->content != QP_HOLDS_NOTHING;
	bool has_died = capture->status.state == QP_CAPTURE_FAILED;
	g_mutex_unlock(&capture->lock);
	if (may_have && has_died)
		await_flush(capture);
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	return may_have && qp_discover_traces(capture->relay.folder, traces, NULL);
}

const char *qp_capture_folder(const struct qp_capture *capture)
{
	return capture->relay.folder;
}
