#include "analyzer/viewer/capture_controller.h"

#include "analyzer/live/capture.h"
#include "analyzer/output/json.h"
#include "common/paths.h"

#define WATCH_INTERVAL_US 50000

struct qp_capture_controller {
	const struct qp_reader *reader;
	struct qp_open_trace *trace;

	GMutex lock;
	struct qp_capture *capture;
	GThread *watcher;
	bool watching, finished;
	char *subject, *path;
	bool launched, saved;
	char *save_problem;
};

struct qp_capture_controller *qp_capture_controller_create(const struct qp_reader *reader,
							   struct qp_open_trace *trace)
{
	struct qp_capture_controller *controller = g_new0(struct qp_capture_controller, 1);
	controller->reader = reader;
	controller->trace = trace;
	return controller;
}

static void forget_capture(struct qp_capture_controller *controller)
{
	g_clear_pointer(&controller->watcher, g_thread_join);
	g_clear_pointer(&controller->capture, qp_capture_destroy);
	g_clear_pointer(&controller->subject, g_free);
	g_clear_pointer(&controller->path, g_free);
	g_clear_pointer(&controller->save_problem, g_free);
	controller->saved = false;
}

static enum qp_capture_state state_of(struct qp_capture *capture)
{
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(capture, &status);
	return status.state;
}

void qp_capture_controller_finish(struct qp_capture_controller *controller)
{
	g_mutex_lock(&controller->lock);
	controller->finished = true;
	g_mutex_unlock(&controller->lock);
	if (controller->capture && state_of(controller->capture) < QP_CAPTURE_STOPPING)
		qp_capture_command(controller->capture, "detach", NULL, NULL);
	g_clear_pointer(&controller->watcher, g_thread_join);
}

void qp_capture_controller_destroy(struct qp_capture_controller *controller)
{
	forget_capture(controller);
	g_free(controller);
}

/* With the lock held. What cannot be saved is shown from where it is, until the next capture. */
static bool save_and_show(struct qp_capture_controller *controller)
{
	g_autoptr(GError) error = NULL;
	controller->saved = qp_capture_save(controller->capture, controller->path, &error);
	g_free(controller->save_problem);
	controller->save_problem = controller->saved ? NULL : g_strdup(error->message);
	if (controller->saved)
		qp_inform("saved the capture in %s", controller->path);
	else
		qp_warn("the capture is not saved: %s", error->message);
	if (!controller->finished)
		qp_open_trace_open(controller->trace,
				   controller->saved ? controller->path
						     : qp_capture_folder(controller->capture));
	return controller->saved;
}

/* A thread of its own, so that the trace is kept even if the page is gone. */
static gpointer watch(gpointer data)
{
	struct qp_capture_controller *controller = data;
	while (state_of(controller->capture) < QP_CAPTURE_FINISHED)
		g_usleep(WATCH_INTERVAL_US);
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (state_of(controller->capture) == QP_CAPTURE_FINISHED)
		save_and_show(controller);
	controller->watching = false;
	return NULL;
}

/* NULL if it is absent or empty. */
static const char *text_of(const json_t *body, const char *key)
{
	const char *text = json_string_value(json_object_get(body, key));
	return text && *text ? text : NULL;
}

/* Splits a text as a shell would, but expands nothing. */
static bool words_of(const json_t *body, const char *key, char ***words, GError **error)
{
	const char *text = text_of(body, key);
	g_autoptr(GError) wrong = NULL;
	return !text || g_shell_parse_argv(text, NULL, words, &wrong) ||
	       wrong->code == G_SHELL_ERROR_EMPTY_STRING ||
	       qp_fail_usage(error, "in '%s': %s", key, wrong->message);
}

static bool check_types(const json_t *body, GError **error)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)body, key, value)
	{
		bool is_flag = qp_recording_options_is_flag(key);
		if (is_flag ? !json_is_boolean(value) : !json_is_string(value))
			return qp_fail_usage(error, "'%s' must be %s", key,
					     is_flag ? "true or false" : "a string");
	}
	return true;
}

static bool read_options(const json_t *body, struct qp_recording_options *options, GError **error)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)body, key, value)
	{
		const char *text = json_is_true(value) ? "true" : json_string_value(value);
		if (text && !qp_recording_options_set(options, key, text, error))
			return false;
	}
	return true;
}

static struct qp_capture *start(const struct qp_capture_controller *controller, const json_t *body,
				GError **error)
{
	g_auto(GStrv) program = NULL;
	g_auto(qp_recording_options) options = { 0 };
	if (!check_types(body, error) || !read_options(body, &options, error) ||
	    !words_of(body, "program", &program, error))
		return NULL;
	struct qp_capture_request request = {
		.process = text_of(body, "process"),
		.program = program,
		.options = &options,
		.sysroot = controller->reader->sysroot,
		.symbols = controller->reader->symbols,
		.spans = controller->reader->selection.spans,
	};
	if (!request.process && !request.program && !options.system_wide) {
		qp_fail_usage(error, "choose a process to attach to, or a program to launch");
		return NULL;
	}
	return qp_capture_start(&request, error);
}

static char *describe_subject(const json_t *body)
{
	const char *process = text_of(body, "process");
	const char *program = text_of(body, "program");
	const char *target = text_of(body, "target");
	const char *name = process ? process : program;
	return g_strconcat(process ? "process " : "", name ? name : "the whole system",
			   target ? " on " : NULL, target, NULL);
}

static char *path_of(const json_t *body)
{
	return g_strdup(text_of(body, "path") ? text_of(body, "path") : QP_DEFAULT_TRACE);
}

bool qp_capture_controller_start(struct qp_capture_controller *controller, const json_t *body,
				 GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (controller->watching || controller->finished)
		return qp_fail(error, "a capture is going on: stop it first");
	struct qp_capture *capture = start(controller, body, error);
	if (!capture)
		return false;
	forget_capture(controller);
	controller->capture = capture;
	controller->subject = describe_subject(body);
	controller->path = path_of(body);
	controller->launched = text_of(body, "program");
	controller->watching = true;
	controller->watcher = g_thread_new("capture", watch, controller);
	return true;
}

bool qp_capture_controller_command(struct qp_capture_controller *controller, const json_t *body,
				   GError **error)
{
	static const char *const commands[] = { "suspend", "resume",  "stop",    "detach",
						"kill",    "include", "exclude", NULL };
	const char *command = text_of(body, "command");
	if (!command || !g_strv_contains(commands, command))
		return qp_fail_usage(error,
				     "'command' must be suspend, resume, stop, detach, kill, "
				     "include or exclude");
	g_auto(GStrv) patterns = NULL;
	if (!check_types(body, error) || !words_of(body, "patterns", &patterns, error))
		return false;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->capture)
		return qp_fail(error, "there is no capture: start one first");
	return qp_capture_command(controller->capture, command, patterns, error);
}

bool qp_capture_controller_save(struct qp_capture_controller *controller, const json_t *body,
				GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->save_problem)
		return qp_fail(error, "no capture is waiting to be saved");
	g_free(controller->path);
	controller->path = path_of(body);
	return save_and_show(controller) || qp_fail(error, "%s", controller->save_problem);
}

json_t *qp_capture_controller_status(struct qp_capture_controller *controller, bool with_figures)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->capture)
		return json_null();
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(controller->capture, &status);
	if (controller->watching)
		status.state = MIN(status.state, QP_CAPTURE_STOPPING);
	json_t *object = json_pack(
		"{ss si so sb so so so so sb}", "state", qp_capture_state_name(status.state), "pid",
		status.pid, "subject", qp_json_text(controller->subject), "launched",
		controller->launched, "exit_status",
		status.exited ? json_integer(status.exit_status) : json_null(), "problem",
		qp_json_text(controller->save_problem ? controller->save_problem : status.problem),
		"output", qp_json_text(status.output), "path", qp_json_text(controller->path),
		"saved", controller->saved);
	if (with_figures) {
		g_autoptr(qp_snapshot) snapshot = qp_capture_snapshot(controller->capture);
		json_object_set_new(object, "figures", qp_snapshot_to_json(snapshot));
	}
	return object;
}
