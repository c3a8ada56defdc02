#include "analyzer/cli/top/watch.h"

#include <signal.h>
#include <stdio.h>

#include "analyzer/live/session.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/text.h"
#include "common/trace_folder.h"

#define POLL_US (10 * G_TIME_SPAN_MILLISECOND)
#define SHORT_US (2 * G_TIME_SPAN_SECOND)
#define FINISH_LIMIT_US (15 * G_TIME_SPAN_SECOND)
#define SILENCE_US (2 * G_TIME_SPAN_SECOND)
#define MESSAGE_PREFIX "qprof: "
#define WARNING_PREFIX MESSAGE_PREFIX "warning: "

static volatile sig_atomic_t signalled;

static void take_signal(int number)
{
	signalled = number;
}

static void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_handler = take_signal, .sa_flags = SA_RESTART };
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction before;
		sigaction(numbers[i], &action, &before);
		if (before.sa_handler == SIG_IGN && numbers[i] == SIGHUP)
			sigaction(SIGHUP, &before, NULL);
	}
}

void qp_watch_clear(struct qp_watch *watch)
{
	g_clear_pointer(&watch->capture, qp_capture_destroy);
	g_clear_pointer(&watch->follower, qp_follower_destroy);
	g_clear_pointer(&watch->snapshot, qp_snapshot_unref);
	qp_capture_status_clear(&watch->status);
}

static void show(struct qp_watch *watch, struct qp_snapshot *snapshot)
{
	qp_snapshot_unref(watch->snapshot);
	watch->snapshot = snapshot;
}

/* A viewer may miss the first tenth of a second, which is much or all of a short recording. */
static void show_stored(struct qp_watch *watch)
{
	struct qp_symbolizer *symbolizer =
		qp_symbolizer_create(watch->request.sysroot, watch->request.symbols, NULL);
	g_autoptr(GPtrArray) sessions =
		g_ptr_array_new_with_free_func((GDestroyNotify)qp_live_session_close);
	struct qp_live_session *session =
		symbolizer ? qp_live_session_load(qp_capture_folder(watch->capture),
						  watch->request.spans, NULL)
			   : NULL;
	if (session) {
		g_ptr_array_add(sessions, session);
		show(watch, qp_sessions_snapshot(sessions, symbolizer));
		watch->shows_stored = true;
	}
	qp_symbolizer_destroy(symbolizer);
}

void qp_watch_update(struct qp_watch *watch)
{
	if (!watch->capture) {
		show(watch, qp_follower_snapshot(watch->follower));
		return;
	}
	qp_capture_get_status(watch->capture, &watch->status);
	if (!watch->shows_stored)
		show(watch, qp_capture_snapshot(watch->capture));
	if (watch->status.state < QP_CAPTURE_FINISHED || watch->finished_us)
		return;
	watch->finished_us = g_get_monotonic_time();
	if (!watch->began_us || watch->finished_us < watch->began_us + SHORT_US)
		show_stored(watch);
}

/* What the program wrote, or the list that goes with an error. */
static void print_output(const struct qp_capture_status *status)
{
	g_auto(GStrv) lines = g_strsplit_set(status->output, "\r\n", -1);
	bool in_message = false;
	for (char **line = lines; *line; line++) {
		in_message =
			g_str_has_prefix(*line, MESSAGE_PREFIX) || (in_message && **line == ' ');
		g_autofree char *printable = qp_text_printable(g_strdelimit(*line, "\t", ' '));
		if (**line && !in_message && !(status->problem && strstr(status->problem, *line)))
			fprintf(stderr, "%s\n", printable);
	}
}

static bool start_capture(struct qp_watch *watch, GError **error)
{
	/* Better to hear now than at the end that the trace cannot go there. */
	if (watch->output && !qp_trace_folder_check(watch->output, error))
		return false;
	watch->capture = qp_capture_start(&watch->request, error);
	if (!watch->capture)
		return false;
	while (watch->status.state == QP_CAPTURE_STARTING && !signalled) {
		g_usleep(POLL_US);
		qp_watch_update(watch);
	}
	if (watch->status.state == QP_CAPTURE_STARTING)
		return qp_fail(error, "interrupted before the recording had started.");
	if (watch->status.state != QP_CAPTURE_FAILED)
		return true;
	print_output(&watch->status);
	return qp_fail(error, "%s", watch->status.problem);
}

static bool start_follower(struct qp_watch *watch, GError **error)
{
	struct qp_follower_request request = { watch->url, watch->request.sysroot,
					       watch->request.symbols, watch->request.spans };
	watch->follower = qp_follower_start(&request, error);
	watch->status.state = QP_CAPTURE_RECORDING;
	if (watch->follower)
		qp_watch_update(watch);
	return watch->follower;
}

bool qp_watch_start(struct qp_watch *watch, GError **error)
{
	catch_signals();
	bool started = watch->url ? start_follower(watch, error) : start_capture(watch, error);
	watch->began_us = g_get_monotonic_time();
	return started;
}

bool qp_watch_is_over(const struct qp_watch *watch)
{
	bool is_final = qp_snapshot_is_final(watch->snapshot);
	if (watch->url)
		return is_final &&
		       g_regex_match_simple("/host/[^/*?]+/[^/*?]+/?$", watch->url, G_REGEX_RAW, 0);
	/* The last packets may still be on their way through the model. */
	return watch->finished_us && (is_final || !watch->snapshot->sessions->len);
}

bool qp_watch_is_interrupted(const struct qp_watch *watch)
{
	uint64_t passed_ns = (uint64_t)(g_get_monotonic_time() - watch->began_us) * QP_US;
	return signalled || (watch->duration_ns && passed_ns >= watch->duration_ns);
}

bool qp_watch_finish(struct qp_watch *watch, GError **error)
{
	if (!watch->capture)
		return true;
	/* Either is refused if it has ended already, which is as good. */
	qp_capture_command(watch->capture, "stop", NULL, NULL);
	int64_t until_us = g_get_monotonic_time() + FINISH_LIMIT_US;
	for (qp_watch_update(watch); !watch->finished_us && g_get_monotonic_time() < until_us;
	     qp_watch_update(watch))
		g_usleep(POLL_US);
	if (watch->request.program) {
		if (!watch->status.exited)
			qp_capture_command(watch->capture, "signal",
					   (char *[]){ (char *)G_STRINGIFY(SIGTERM), NULL }, NULL);
		print_output(&watch->status);
	}
	if (watch->output) {
		if (!qp_capture_save(watch->capture, watch->output, error))
			return false;
		qp_trace_folder_print_next_step(watch->output);
	}
	return watch->status.state != QP_CAPTURE_FAILED ||
	       qp_fail(error, "%s", watch->status.problem);
}

static const struct qp_session_row *session_at(const struct qp_watch *watch, guint index)
{
	return &g_array_index(watch->snapshot->sessions, struct qp_session_row, index);
}

static void append_state(GString *text, const struct qp_watch *watch)
{
	guint count = watch->snapshot->sessions->len;
	guint live = 0;
	for (guint i = 0; i < count; i++)
		live += !session_at(watch, i)->ended;
	if (watch->status.exited)
		g_string_append_printf(text, "exited with status %d", watch->status.exit_status);
	else if (!watch->url)
		g_string_append(text, qp_capture_state_name(watch->status.state));
	else if (count > 1)
		g_string_append_printf(text, "%u of %u sessions live", live, count);
	else
		g_string_append(text, live ? "live" : count ? "finished" : "waiting for a session");
}

char *qp_watch_heading(const struct qp_watch *watch)
{
	GString *text = g_string_new(NULL);
	guint count = watch->snapshot->sessions->len;
	enum qp_scheduler weakest = QP_SCHEDULER_LTTNG;
	uint64_t longest_ns = 0;
	uint64_t behind_ns = 0;
	for (guint i = 0; i < count; i++) {
		const struct qp_session_row *session = session_at(watch, i);
		weakest = session->end_ns ? MIN(weakest, session->scheduler) : weakest;
		longest_ns = MAX(longest_ns, session->end_ns - session->begin_ns);
		behind_ns = MAX(behind_ns, session->behind_ns);
	}
	append_state(text, watch);
	text->str[0] = g_ascii_toupper(text->str[0]);
	if (behind_ns > QP_SECOND)
		g_string_append_printf(text, ", %s behind", qp_duration_format(behind_ns).text);
	unsigned seconds = (unsigned)(longest_ns / QP_SECOND);
	if (longest_ns)
		g_string_append_printf(text, "  %u:%02u  scheduler: %s", seconds / 60, seconds % 60,
				       qp_scheduler_name(weakest));
	if (watch->status.pid)
		g_string_append_printf(text, "  PID %d", watch->status.pid);
	const struct qp_session_row *only = count == 1 ? session_at(watch, 0) : NULL;
	if (only && (watch->url || watch->request.options->target))
		g_string_append_printf(text, "  on %s", only->host);
	if (watch->request.options->system_wide)
		g_string_append(text, "  the whole system");
	else if (only && (only->command || watch->url))
		g_string_append_printf(text, "  %s", only->command ? only->command : only->name);
	else if (watch->url)
		g_string_append_printf(text, "  %s", watch->url);
	return g_string_free(text, FALSE);
}

static void add_session_warning(GPtrArray *warnings, const struct qp_session_row *session)
{
	static const char *const limits[] = {
		[QP_SCHEDULER_NONE] = "With no scheduler events, all time is unknown.",
		[QP_SCHEDULER_SELF] = "With the 'self' source, a wait is unknown until it ends.",
		[QP_SCHEDULER_PERF_SWITCH] =
			"With no wake-ups, the wait for a CPU after a sleep counts as blocked.",
		[QP_SCHEDULER_LTTNG] = NULL,
	};
	const char *limit = session->end_ns ? limits[session->scheduler] : NULL;
	if (!session->ended && g_get_monotonic_time() - session->advanced_us > SILENCE_US)
		g_ptr_array_insert(warnings, 0,
				   g_strdup_printf("Nothing is coming from the session %s of %s: "
						   "it is stopped or idle, or a link is down.",
						   session->name, session->host));
	if (limit && !g_ptr_array_find_with_equal_func(warnings, limit, g_str_equal, NULL))
		g_ptr_array_add(warnings, g_strdup(limit));
}

GPtrArray *qp_watch_warnings(const struct qp_watch *watch)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	const char *problem = watch->status.problem;
	if (problem)
		g_ptr_array_add(warnings, g_strdup(problem));
	g_auto(GStrv) lines =
		g_strsplit(watch->status.output ? watch->status.output : "", "\n", -1);
	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, WARNING_PREFIX) && !(problem && strstr(*line, problem)))
			g_ptr_array_add(warnings, g_strdup(*line + strlen(WARNING_PREFIX)));
	QP_FOR_EACH(const char, warning, watch->snapshot->warnings)
		g_ptr_array_add(warnings, g_strdup(warning));
	for (guint i = 0; i < watch->snapshot->sessions->len; i++)
		add_session_warning(warnings, session_at(watch, i));
	return warnings;
}
