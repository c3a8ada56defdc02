#include "analyzer/live/recorder.h"

#include <signal.h>
#include <unistd.h>

#include "common/paths.h"

#define CONTROL_FD 3
#define MAX_COMPLAINT_LINES 12

GStrvBuilder *qp_recorder_command(const char *verb)
{
	g_autofree char *program = qp_path_in_bin("qprof-record");
	GStrvBuilder *words = g_strv_builder_new();
	g_strv_builder_add_many(words, program, verb, NULL);
	return words;
}

void qp_recorder_add_option(GStrvBuilder *words, const char *option, const char *value)
{
	if (!value || !*value)
		return;
	g_autofree char *word = g_strconcat(option, "=", value, NULL);
	g_strv_builder_add(words, word);
}

bool qp_recorder_fail_to_start(const GError *cause, GError **error)
{
	return qp_fail(error, "%s. Install qprof's target side too", cause->message);
}

char *qp_recorder_complaint(const char *output)
{
	g_autofree char *whole = g_strstrip(g_strdup(output));
	g_auto(GStrv) lines = g_strsplit_set(whole, "\r\n", -1);
	guint count = g_strv_length(lines);
	GString *text = g_string_new(NULL);
	for (guint i = count - MIN(count, MAX_COMPLAINT_LINES); i < count; i++) {
		static const char prefix[] = "qprof: ";
		const char *line =
			lines[i] + (g_str_has_prefix(lines[i], prefix) ? strlen(prefix) : 0);
		if (*line)
			g_string_append_printf(text, "%s%s", text->len ? " " : "", line);
	}
	if (!text->len)
		g_string_assign(text, "qprof-record ended and gave no reason.");
	return g_string_free(text, FALSE);
}

static GStrv recording_words(const struct qp_capture_request *request, const char *url)
{
	g_autoptr(GStrvBuilder) words = qp_recorder_command(request->process ? "attach" : "record");
	qp_recorder_add_option(words, "--control-fd", G_STRINGIFY(CONTROL_FD));
	qp_recorder_add_option(words, "--url", url);
	g_auto(GStrv) options = qp_recording_options_to_words(request->options);
	g_strv_builder_addv(words, (const char **)options);
	g_strv_builder_add_many(words, "--", request->process, NULL);
	if (!request->process && request->program)
		g_strv_builder_addv(words, (const char **)request->program);
	return g_strv_builder_end(words);
}

/* A launched program must not inherit what a server blocks or ignores for itself. */
static void prepare_child(void *data)
{
	const struct qp_capture_request *request = data;
	/* ssh needs the terminal for its prompts. */
	if (request->has_own_session && !request->options->target)
		setsid();
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	(void)signal(SIGPIPE, SIG_DFL);
}

bool qp_recorder_start(const struct qp_capture_request *request, const char *url, int control,
		       int output, GPid *pid, GError **error)
{
	g_auto(GStrv) words = recording_words(request, url);
	g_autoptr(GError) cause = NULL;
	return g_spawn_async_with_pipes_and_fds(
		       NULL, (const char *const *)words, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
		       prepare_child, (void *)request, -1, output, output, &control,
		       &(int){ CONTROL_FD }, 1, pid, NULL, NULL, NULL, &cause) ||
	       qp_recorder_fail_to_start(cause, error);
}
