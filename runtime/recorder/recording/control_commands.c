/* Carries out the commands of the control channel, such as `suspend` and `detach`. */
#include <errno.h>
#include <signal.h>

#include "runtime/recorder/recording/recording.h"

struct command {
	const char *name;
	bool (*run)(struct qp_recording *recording, char **words, GError **error);
	bool takes_words, needs_recording;
};

static bool change_suspension(struct qp_recording *recording, char **words, GError **error)
{
	(void)error;
	qp_recording_set_suspended(recording, g_str_equal(words[0], "suspend"));
	return true;
}

static bool change_filter(struct qp_recording *recording, char **words, GError **error)
{
	/* Probes and samples are filtered as they are drained. */
	qp_recording_drain(recording);
	bool includes = g_str_equal(words[0], "include");
	char **patterns = words[1] ? words + 1 : NULL;
	if (!qp_collector_set_filter(recording->collector, includes ? patterns : recording->include,
				     includes ? recording->exclude : patterns, error))
		return false;
	char ***list = includes ? &recording->include : &recording->exclude;
	g_strfreev(*list);
	*list = g_strdupv(patterns);
	return true;
}

static bool snapshot(struct qp_recording *recording, char **words, GError **error)
{
	(void)words;
	qp_snapshots_want(recording, "on request");
	return recording->options->flight_recorder ||
	       qp_fail(error, "snapshots need a recording started with --flight-recorder.");
}

static bool change_stage(struct qp_recording *recording, char **words, GError **error)
{
	(void)error;
	if (g_str_equal(words[0], "detach"))
		recording->stage = QP_STAGE_DETACHED;
	qp_recording_stop(recording);
	return true;
}

static bool parse_signal(char **words, int *number, GError **error)
{
	guint64 parsed = 0;
	if (!words[1] || words[2] ||
	    !g_ascii_string_to_unsigned(words[1], 10, 1, SIGRTMAX, &parsed, NULL))
		return qp_fail(error, "`%s` takes one signal number.", words[0]);
	*number = (int)parsed;
	return true;
}

static bool send_signal(struct qp_recording *recording, char **words, GError **error)
{
	int number = SIGKILL;
	if (g_str_equal(words[0], "signal") && !parse_signal(words, &number, error))
		return false;
	pid_t pid = qp_recording_pid(recording);
	if (!pid)
		return qp_fail(error, "there is no program to signal. `stop` ends the recording.");
	return kill(pid, number) == 0 ||
	       qp_fail(error, "cannot signal process %d: %s", pid, g_strerror(errno));
}

static bool do_nothing(struct qp_recording *recording, char **words, GError **error)
{
	(void)recording, (void)words, (void)error;
	return true;
}

static const struct command commands[] = {
	{ "suspend", change_suspension, .needs_recording = true },
	{ "resume", change_suspension, .needs_recording = true },
	{ "include", change_filter, .takes_words = true, .needs_recording = true },
	{ "exclude", change_filter, .takes_words = true, .needs_recording = true },
	{ "snapshot", snapshot, .needs_recording = true },
	{ "status", do_nothing, .takes_words = false },
	{ "stop", change_stage, .takes_words = false },
	{ "detach", change_stage, .takes_words = false },
	{ "kill", send_signal, .takes_words = false },
	{ "signal", send_signal, .takes_words = true },
};

static bool run_command(struct qp_recording *recording, char **words, GError **error)
{
	for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands);
	     command++) {
		if (!g_str_equal(words[0], command->name))
			continue;
		if (words[1] && !command->takes_words)
			return qp_fail(error, "`%s` takes no argument.", command->name);
		if (command->needs_recording && recording->stage != QP_STAGE_RECORDING)
			return qp_fail(error, "the recording has ended.");
		return command->run(recording, words, error);
	}
	return qp_fail(error,
		       "there is no command '%s'. Choose suspend, resume, include, exclude, "
		       "snapshot, status, stop, detach, kill or signal.",
		       words[0]);
}

static void announce_status(struct qp_recording *recording)
{
	struct qp_collector_totals totals = qp_recording_totals(recording);
	const char *state = recording->stage != QP_STAGE_RECORDING ? "stopped"
			    : recording->suspended                 ? "suspended"
								   : "recording";
	qp_control_channel_announce(
		recording->control, "status",
		json_pack("{s:s, s:I, s:I, s:I, s:i, s:s}", "state", state, "processes",
			  (json_int_t)totals.live_processes, "bytes",
			  (json_int_t)totals.bytes + (json_int_t)totals.method_bytes, "lost_events",
			  (json_int_t)totals.lost_events, "snapshots",
			  (int)recording->snapshots.saved, "holds",
			  qp_trace_content_name(qp_recording_content(recording))));
}

static void take_words(struct qp_recording *recording, char **words, GError **error)
{
	struct qp_signal received = { 0 };
	if (!recording->options->on_target || !g_str_equal(words[0], QP_HOST_SIGNAL)) {
		if (run_command(recording, words, error))
			announce_status(recording);
	} else if (parse_signal(words, &received.number, error)) {
		qp_recording_take_signal(recording, received);
	}
}

static void take_line(struct qp_recording *recording, char *line)
{
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) words = NULL;
	if (strlen(line) > QP_MAX_LINE)
		qp_fail(&error, "a command may be 64 KiB long at most.");
	else if (*g_strstrip(line) && g_shell_parse_argv(line, NULL, &words, &error))
		take_words(recording, words, &error);
	if (error)
		qp_control_channel_announce_message(recording->control, "refused", error->message);
}

void qp_recording_take_commands(struct qp_recording *recording)
{
	struct qp_control_channel *control = recording->control;
	g_auto(GStrv) lines = qp_line_reader_read(&control->commands);
	for (char **line = lines; *line; line++)
		take_line(recording, *line);
	if (control->commands.fd < 0 && control->has_parent)
		recording->stage = QP_STAGE_DETACHED;
}
