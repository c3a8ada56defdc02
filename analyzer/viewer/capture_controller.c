#include "analyzer/viewer/capture_controller.h"

#include <errno.h>
#include <signal.h>

#include "analyzer/output/json.h"
#include "analyzer/output/remarks.h"
#include "analyzer/viewer/capture_body.h"
#include "analyzer/viewer/launched_programs.h"
#include "common/files.h"
#include "common/trace_folder.h"

#define WATCH_INTERVAL_US 50000

enum outcome {
	OUTCOME_PENDING,
	OUTCOME_EMPTY,
	OUTCOME_SAVED,
	OUTCOME_UNSAVED,
};

struct qp_capture_controller {
	const struct qp_reader *reader;
	struct qp_open_trace *trace;

	GMutex lock;
	bool finished;
	int number;
	GPtrArray *unsaved; /* the folders of earlier captures that are nowhere else */
	struct qp_launched_programs *programs;

	/* Of the latest capture. */
	struct qp_capture *capture;
	GThread *watcher;
	json_t *request; /* with the filters that hold now */
	char *folder, *path;
	bool is_detached;
	enum outcome outcome;
	char *save_problem;
};

struct qp_capture_controller *qp_capture_controller_create(const struct qp_reader *reader,
							   struct qp_open_trace *trace)
{
	struct qp_capture_controller *controller = g_new0(struct qp_capture_controller, 1);
	controller->reader = reader;
	controller->trace = trace;
	controller->unsaved = g_ptr_array_new_null_terminated(0, g_free, TRUE);
	controller->programs = qp_launched_programs_create();
	return controller;
}

/* Once it has an outcome. */
static void forget_capture(struct qp_capture_controller *controller)
{
	if (!controller->capture)
		return;
	g_clear_pointer(&controller->watcher, g_thread_join);
	g_clear_pointer(&controller->capture, qp_capture_destroy);
	if (controller->outcome == OUTCOME_UNSAVED)
		g_ptr_array_add(controller->unsaved, g_strdup(controller->folder));
	else
		qp_remove_tree(controller->folder);
	g_clear_pointer(&controller->request, json_decref);
	g_clear_pointer(&controller->folder, g_free);
	g_clear_pointer(&controller->path, g_free);
	g_clear_pointer(&controller->save_problem, g_free);
}

static enum qp_capture_state state_of(struct qp_capture *capture)
{
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(capture, &status);
	return status.state;
}

static bool has_launched(const struct qp_capture_controller *controller)
{
	return qp_body_text(controller->request, "program") &&
	       !qp_body_text(controller->request, "process");
}

/* The program that the recorder still answers for, or 0. */
static int recorders_program(const struct qp_capture_status *status)
{
	return status->state < QP_CAPTURE_FINISHED || status->runs_on ? status->pid : 0;
}

/* Either command is refused if it has ended already, which is as good. */
static void let_go(struct qp_capture_controller *controller, int signal_number)
{
	g_autofree char *number = g_strdup_printf("%d", signal_number);
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(controller->capture, &status);
	if (signal_number && has_launched(controller))
		qp_capture_command(controller->capture, "signal", (char *[]){ number, NULL }, NULL);
	if (signal_number)
		qp_launched_programs_signal(controller->programs, recorders_program(&status),
					    signal_number);
	if (controller->outcome == OUTCOME_PENDING)
		qp_inform("saving the capture, which is in %s until then", controller->folder);
	if (state_of(controller->capture) < QP_CAPTURE_STOPPING)
		qp_capture_command(controller->capture, "detach", NULL, NULL);
}

bool qp_capture_controller_finish(struct qp_capture_controller *controller, int signal_number,
				  GError **error)
{
	g_mutex_lock(&controller->lock);
	controller->finished = true;
	if (controller->capture)
		let_go(controller, signal_number);
	g_mutex_unlock(&controller->lock);
	g_clear_pointer(&controller->watcher, g_thread_join);

	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	forget_capture(controller);
	if (!controller->unsaved->len)
		return true;
	g_autofree char *folders = g_strjoinv(" and ", (char **)controller->unsaved->pdata);
	return qp_fail(error, "what could not be saved is kept in %s. Move it to a lasting place.",
		       folders);
}

void qp_capture_controller_destroy(struct qp_capture_controller *controller)
{
	qp_launched_programs_destroy(controller->programs);
	g_ptr_array_unref(controller->unsaved);
	g_free(controller);
}

/* With the lock held. What cannot be saved is shown from where it is. */
static bool save_and_show(struct qp_capture_controller *controller)
{
	g_autoptr(GError) error = NULL;
	bool saved = qp_capture_save(controller->capture, controller->path, &error);
	controller->outcome = saved ? OUTCOME_SAVED : OUTCOME_UNSAVED;
	g_free(controller->save_problem);
	controller->save_problem = saved ? NULL : g_strdup(error->message);
	if (saved)
		qp_inform("saved the capture in %s", controller->path);
	else
		qp_warn("the capture is not saved, and stays in %s: %s", controller->folder,
			error->message);
	if (!controller->finished)
		qp_open_trace_open(controller->trace,
				   saved ? controller->path : controller->folder);
	return saved;
}

static void note_program(struct qp_capture_controller *controller)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(controller->capture, &status);
	g_autofree char *subject = qp_body_subject(controller->request);
	if (has_launched(controller) && !qp_body_text(controller->request, "target") &&
	    !controller->is_detached && status.pid && !status.exited)
		qp_launched_programs_add(controller->programs, status.pid, subject);
}

/* A thread of its own, so that the trace is saved even if the page is gone. */
static gpointer watch(gpointer data)
{
	struct qp_capture_controller *controller = data;
	while (state_of(controller->capture) == QP_CAPTURE_STARTING)
		g_usleep(WATCH_INTERVAL_US);
	note_program(controller);
	while (state_of(controller->capture) < QP_CAPTURE_FINISHED)
		g_usleep(WATCH_INTERVAL_US);
	bool has_trace = qp_capture_has_trace(controller->capture);
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (has_trace)
		save_and_show(controller);
	else
		controller->outcome = OUTCOME_EMPTY;
	return NULL;
}

static char *make_folder(GError **error)
{
	g_autofree char *folder = g_dir_make_tmp("qprof-capture-XXXXXX", NULL);
	if (!folder)
		qp_fail(error, "cannot make a folder in %s: %s. Set TMPDIR to another place.",
			g_get_tmp_dir(), g_strerror(errno));
	return folder ? g_canonicalize_filename(folder, NULL) : NULL;
}

bool qp_capture_controller_start(struct qp_capture_controller *controller, const json_t *body,
				 GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if ((controller->capture && controller->outcome == OUTCOME_PENDING) || controller->finished)
		return qp_fail(error, "a capture is going on: stop it first");
	g_autofree char *path = qp_body_path(body);
	g_autofree char *folder = qp_trace_folder_check(path, error) ? make_folder(error) : NULL;
	if (!folder)
		return false;
	struct qp_capture *capture = qp_body_start_capture(body, controller->reader, folder, error);
	if (!capture) {
		qp_remove_tree(folder);
		return false;
	}
	forget_capture(controller);
	controller->number++;
	controller->capture = capture;
	controller->request = json_deep_copy(body);
	controller->folder = g_steal_pointer(&folder);
	controller->path = g_steal_pointer(&path);
	controller->is_detached = false;
	controller->outcome = OUTCOME_PENDING;
	controller->watcher = g_thread_new("capture", watch, controller);
	return true;
}

/* The user has let go of the program, so it is no longer ours to end. */
static void note_detach(struct qp_capture_controller *controller)
{
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(controller->capture, &status);
	controller->is_detached = true;
	qp_launched_programs_forget(controller->programs, status.pid);
}

bool qp_capture_controller_command(struct qp_capture_controller *controller, const json_t *body,
				   GError **error)
{
	static const char *const commands[] = { "suspend", "resume",  "snapshot", "stop", "detach",
						"kill",    "include", "exclude",  NULL };
	const char *command = qp_body_text(body, "command");
	if (!command || !g_strv_contains(commands, command))
		return qp_fail_usage(error,
				     "'command' must be suspend, resume, snapshot, stop, detach, "
				     "kill, include or exclude");
	g_auto(GStrv) patterns = NULL;
	if (!qp_body_check_types(body, error) || !qp_body_words(body, "patterns", &patterns, error))
		return false;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->capture)
		return qp_fail(error, "there is no capture: start one first");
	const char *process = qp_body_text(body, "process");
	if (process && g_str_equal(command, "kill")) {
		guint64 pid = 0;
		g_ascii_string_to_unsigned(process, 10, 1, G_MAXINT, &pid, NULL);
		return qp_launched_programs_kill(controller->programs, (int)pid, error);
	}
	if (!qp_capture_command(controller->capture, command, patterns, error))
		return false;
	if (g_str_equal(command, "detach"))
		note_detach(controller);
	if (g_str_equal(command, "include") || g_str_equal(command, "exclude"))
		json_object_set_new(controller->request, command,
				    json_string(patterns ? qp_body_text(body, "patterns") : ""));
	return true;
}

static bool is_inside(const char *path, const char *folder)
{
	g_autofree char *real_path = qp_resolve_path(path);
	g_autofree char *real_folder = qp_resolve_path(folder);
	return g_str_has_prefix(real_path, real_folder) && real_path[strlen(real_folder)] == '/';
}

bool qp_capture_controller_save(struct qp_capture_controller *controller, const json_t *body,
				GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->save_problem)
		return qp_fail(error, "no capture is waiting to be saved");
	g_autofree char *path = qp_body_path(body);
	if (is_inside(path, controller->folder))
		return qp_fail(error, "'%s' goes once the capture is saved: choose another place",
			       controller->folder);
	g_free(controller->path);
	controller->path = g_steal_pointer(&path);
	const char *typed = qp_body_text(body, "path");
	json_object_set_new(controller->request, "path", json_string(typed ? typed : ""));
	return save_and_show(controller) || qp_fail(error, "%s", controller->save_problem);
}

static json_t *describe_program(const struct qp_capture_status *status)
{
	int number = status->signal;
	g_autofree char *ending = number ? qp_ending_text(number, 0) : NULL;
	bool was_asked = number == SIGINT || number == SIGTERM || number == SIGHUP ||
			 number == SIGPIPE || number == SIGKILL;
	return json_pack("{si so so sb sb}", "pid", status->pid, "exit_status",
			 status->exited ? json_integer(status->exit_status) : json_null(), "ending",
			 qp_json_text(ending), "crashed", number && !was_asked, "runs_on",
			 status->runs_on);
}

static json_t *describe_outcome(const struct qp_capture_controller *controller)
{
	enum outcome outcome = controller->outcome;
	return json_pack("{so sb sb so so so}", "path", qp_json_text(controller->path), "saved",
			 outcome == OUTCOME_SAVED, "empty", outcome == OUTCOME_EMPTY, "kept_in",
			 qp_json_text(outcome == OUTCOME_UNSAVED ? controller->folder : NULL),
			 "earlier_kept_in", qp_json_texts(controller->unsaved), "save_problem",
			 qp_json_text(controller->save_problem));
}

static enum qp_capture_state shown_state(const struct qp_capture_controller *controller,
					 const struct qp_capture_status *status)
{
	if (controller->outcome == OUTCOME_PENDING)
		return MIN(status->state, QP_CAPTURE_STOPPING);
	/* A flight recorder that was never triggered has done its job, if its program ran. */
	bool may_be_empty = json_is_true(json_object_get(controller->request, "flight_recorder")) &&
			    (status->signal || !status->exit_status);
	return controller->outcome == OUTCOME_EMPTY && !may_be_empty ? QP_CAPTURE_FAILED
								     : status->state;
}

json_t *qp_capture_controller_status(struct qp_capture_controller *controller, bool with_figures)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&controller->lock);
	if (!controller->capture)
		return json_null();
	g_auto(qp_capture_status) status = { 0 };
	qp_capture_get_status(controller->capture, &status);
	json_t *snapshots = json_array();
	for (char **reason = status.snapshots; reason && *reason; reason++)
		json_array_append_new(snapshots, qp_json_text(*reason));
	g_autofree char *subject = qp_body_subject(controller->request);
	json_t *object =
		json_pack("{si ss so so sb so so so}", "number", controller->number, "state",
			  qp_capture_state_name(shown_state(controller, &status)), "request",
			  json_deep_copy(controller->request), "subject", qp_json_text(subject),
			  "launched", has_launched(controller), "problem",
			  qp_json_text(status.problem ? status.problem : controller->save_problem),
			  "output", qp_json_text(status.output), "snapshots", snapshots);
	json_object_update_new(object, describe_program(&status));
	json_object_update_new(object, describe_outcome(controller));
	json_object_set_new(
		object, "left_running",
		qp_launched_programs_json(controller->programs, recorders_program(&status)));
	if (with_figures) {
		g_autoptr(qp_snapshot) snapshot = qp_capture_snapshot(controller->capture);
		json_object_set_new(object, "figures", qp_snapshot_to_json(snapshot));
	}
	return object;
}
