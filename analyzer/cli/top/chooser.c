#include "analyzer/cli/top/chooser.h"

#include "analyzer/cli/top/terminal.h"
#include "analyzer/live/processes.h"

#define FIRST_LINE 2

static const char *text_of(const json_t *process, const char *key)
{
	const char *text = json_string_value(json_object_get(process, key));
	return text ? text : "";
}

static int pid_of(const json_t *process)
{
	return (int)json_integer_value(json_object_get(process, "pid"));
}

static bool is_named(const json_t *process, const char *name)
{
	const char *command = text_of(process, "command");
	g_autofree char *path = g_strndup(command, strcspn(command, " "));
	g_autofree char *program = g_path_get_basename(path);
	g_autofree char *wanted = g_path_get_basename(name);
	return g_str_equal(text_of(process, "name"), wanted) || g_str_equal(program, wanted);
}

static void draw(const json_t *processes, int chosen, int page)
{
	erase();
	qp_terminal_put(0, A_BOLD, "Which process?");
	qp_terminal_put(1, A_REVERSE, "      PID  User         State      Command");
	int first = chosen - chosen % page;
	for (int i = first; i < first + page && i < (int)json_array_size(processes); i++) {
		const json_t *process = json_array_get(processes, (size_t)i);
		g_autofree char *line =
			g_strdup_printf("%c %7d  %-12s %-10s %s", i == chosen ? '>' : ' ',
					pid_of(process), text_of(process, "user"),
					text_of(process, "state"), text_of(process, "command"));
		qp_terminal_put(FIRST_LINE + i - first, i == chosen ? A_BOLD : A_NORMAL, line);
	}
	qp_terminal_put(LINES - 1, A_REVERSE, "Up, Down choose  Enter attach  q quit");
}

static const json_t *ask(const json_t *processes)
{
	int last = (int)json_array_size(processes) - 1;
	for (int chosen = 0;;) {
		int page = MAX(LINES - FIRST_LINE - 1, 1);
		draw(processes, chosen, page);
		int key = qp_terminal_read_key();
		if (key == '\n' || key == KEY_ENTER)
			return json_array_get(processes, (size_t)chosen);
		if (key == 'q' || key == QP_KEY_ESCAPE || key == QP_KEY_HANGUP)
			return NULL;
		chosen = MIN(qp_terminal_scroll(key, chosen, page), last);
	}
}

static bool take_one(const json_t *processes, bool may_ask, char **process, GError **error)
{
	size_t count = json_array_size(processes);
	if (!count)
		return qp_fail(error,
			       "no process that you may profile has libqprof.so loaded. Link one "
			       "with -lqprof, start one with 'qprof top -- PROGRAM', or sample any "
			       "with 'qprof top --sample'.");
	if (count > 1 && !may_ask)
		return qp_fail(error,
			       "%zu processes can be profiled. Name one: 'qprof ps' lists them.",
			       count);
	const json_t *chosen = json_array_get(processes, 0);
	if (count > 1) {
		if (!qp_terminal_open(error))
			return false;
		chosen = ask(processes);
		qp_terminal_close();
	}
	*process = chosen ? g_strdup_printf("%d", pid_of(chosen)) : NULL;
	return true;
}

bool qp_choose_process(const char *name, const struct qp_capture_request *request, bool may_ask,
		       char **process, GError **error)
{
	/* The recorder finds a name by itself, and says what is wrong with it. */
	if (name && (!may_ask || !name[strspn(name, "0123456789")])) {
		*process = g_strdup(name);
		return true;
	}
	json_auto_t *processes =
		qp_list_attachable(request->options->target,
				   request->options->sample || request->options->probes, error);
	if (!processes)
		return false;
	for (size_t i = json_array_size(processes); name && i--;)
		if (!is_named(json_array_get(processes, i), name))
			json_array_remove(processes, i);
	if (!name || json_array_size(processes) > 1)
		return take_one(processes, may_ask, process, error);
	*process = g_strdup(name);
	return true;
}
