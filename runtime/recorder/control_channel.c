#include "runtime/recorder/control_channel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"

static bool open_fifo(struct qp_control_channel *control, const char *path, GError **error)
{
	struct stat status;
	if (mkfifo(path, 0600) == 0)
		control->made_fifo = path;
	else if (errno != EEXIST)
		return qp_fail(error, "cannot make the FIFO '%s': %s. Give --control another path.",
			       path, g_strerror(errno));
	if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
		return qp_fail(error, "'%s' exists and is not a FIFO. Give --control another path.",
			       path);
	/* For writing too, so that it does not end with each `echo`. */
	control->commands.fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return control->commands.fd >= 0 ||
	       qp_fail(error, "cannot open the FIFO '%s': %s. Give --control another path.", path,
		       g_strerror(errno));
}

static void use_parent(struct qp_control_channel *control, int commands, int answers)
{
	control->commands.fd = commands;
	control->answers = answers;
	control->has_parent = true;
}

bool qp_control_channel_open(struct qp_control_channel *control, const struct qp_options *options,
			     GError **error)
{
	*control = (struct qp_control_channel){ .commands.fd = -1, .answers = -1 };
	int fd = options->control_fd;
	if (options->on_target) {
		use_parent(control, STDIN_FILENO,
			   g_str_equal(options->on_target, QP_ON_TARGET_JSON) ? STDOUT_FILENO : -1);
	} else if (fd != -1) {
		if (fd <= STDERR_FILENO || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
			return qp_fail_usage(error,
					     "--control-fd %d is not a socket that qprof has "
					     "inherited. For pipes, use --control -",
					     fd);
		fcntl(fd, F_SETFD, FD_CLOEXEC);
		use_parent(control, fd, fd);
	} else if (g_strcmp0(options->control, "-") == 0) {
		use_parent(control, STDIN_FILENO, STDOUT_FILENO);
	} else if (options->control) {
		return open_fifo(control, options->control, error);
	} else if (!options->program && tcgetpgrp(STDIN_FILENO) == getpgrp()) {
		control->commands.fd = STDIN_FILENO;
		control->is_terminal = true;
	}
	return true;
}

void qp_control_channel_close(struct qp_control_channel *control)
{
	if (control->made_fifo)
		unlink(control->made_fifo);
	qp_line_reader_clear(&control->commands);
}

static json_int_t number_of(const json_t *details, const char *key)
{
	return json_integer_value(json_object_get(details, key));
}

static const char *text_of(const json_t *details, const char *key)
{
	const char *text = json_string_value(json_object_get(details, key));
	return text ? text : "";
}

static void print_for_person(const char *event, const json_t *details)
{
	if (g_str_equal(event, "refused")) {
		qp_inform("%s", text_of(details, "message"));
	} else if (g_str_equal(event, "status") &&
		   !g_str_equal(text_of(details, "state"), "stopped")) {
		g_autofree char *size = g_format_size((guint64)number_of(details, "bytes"));
		qp_inform("%s; %s so far, %" JSON_INTEGER_FORMAT " events lost",
			  text_of(details, "state"), size, number_of(details, "lost_events"));
	}
}

void qp_control_channel_announce(struct qp_control_channel *control, const char *event,
				 json_t *details)
{
	if (control->answers < 0) {
		print_for_person(event, details);
	} else {
		json_auto_t *object = json_pack("{s:i, s:s}", "schema", 1, "event", event);
		json_object_update(object, details);
		g_autofree char *text = json_dumps(object, JSON_COMPACT);
		g_autofree char *line = g_strconcat(text, "\n", NULL);
		qp_write_text(control->answers, line);
	}
	json_decref(details);
}

void qp_control_channel_announce_message(struct qp_control_channel *control, const char *event,
					 const char *message)
{
	g_autofree char *valid = g_utf8_make_valid(message, -1);
	qp_control_channel_announce(control, event, json_pack("{s:s}", "message", valid));
}

int qp_control_channel_report(struct qp_control_channel *control, const GError *error)
{
	qp_control_channel_announce_message(control, "error", error->message);
	return qp_error_report(error);
}
