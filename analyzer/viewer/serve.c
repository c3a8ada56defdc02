#include "analyzer/viewer/serve.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/output/printing.h"
#include "analyzer/viewer/routes.h"

/*
 * Every user can read a command line, so the browser is not given the token there. It gets a file
 * that only this user can read, which leads to the page. Returns its path.
 */
static char *write_forwarding_page(const char *url, GError **error)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp("qprof-view-XXXXXX.html", &path, error);
	if (fd < 0)
		return NULL;
	dprintf(fd,
		"<!doctype html><title>qprof</title><meta http-equiv=refresh content=\"0;url=%s\">"
		"<a href=\"%s\">Open qprof</a>\n",
		url, url);
	close(fd);
	return g_steal_pointer(&path);
}

static void leave_session(gpointer unused G_GNUC_UNUSED)
{
	/* Ctrl-C is for qprof, not for the browser. */
	setsid();
}

static bool start_browser(const char *path, GError **error)
{
	const char *chosen = g_getenv("BROWSER");
	g_auto(GStrv) browser = NULL;
	if (!g_shell_parse_argv(chosen && *chosen ? chosen : "xdg-open", NULL, &browser, error))
		return false;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_addv(builder, (const char **)browser);
	g_strv_builder_add(builder, path);
	g_auto(GStrv) command = g_strv_builder_end(builder);
	return g_spawn_async(NULL, command, NULL,
			     G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
				     G_SPAWN_STDERR_TO_DEV_NULL,
			     leave_session, NULL, NULL, error);
}

/* Returns the path of a file to remove in the end, or NULL. */
static char *open_browser(const char *url)
{
	if (!g_getenv("BROWSER") && !g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY"))
		return NULL;
	g_autoptr(GError) error = NULL;
	char *path = write_forwarding_page(url, &error);
	if (!path || !start_browser(path, &error))
		qp_warn("cannot open a browser: %s. Set BROWSER, or open the address yourself",
			error->message);
	return path;
}

static int received_signal;

static gboolean note_signal(gpointer number)
{
	received_signal = GPOINTER_TO_INT(number);
	return G_SOURCE_CONTINUE;
}

static guint watch_signal(int number)
{
	return g_unix_signal_add(number, note_signal, GINT_TO_POINTER(number));
}

static void wait_for_signal(const char *url, bool opens_browser)
{
	qp_inform("the viewer is at this address until Ctrl-C. Whoever has it can run programs as "
		  "you.");
	g_autofree char *forwarding_page = opens_browser ? open_browser(url) : NULL;
	while (!received_signal) // NOLINT(bugprone-infinite-loop): the iteration sets it
		g_main_context_iteration(NULL, TRUE);
	if (forwarding_page)
		unlink(forwarding_page);
}

static bool is_ignored(int number)
{
	struct sigaction action = { 0 };
	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Returns the signal that ended the wait, or 0 on failure. */
static int announce_and_wait(const char *url, bool opens_browser, GError **error)
{
	guint watches[] = { watch_signal(SIGINT), watch_signal(SIGTERM) };
	/* A terminal that closes sends this twice, so its watch stays. Under nohup it has none. */
	if (!is_ignored(SIGHUP))
		watch_signal(SIGHUP);

	puts(url);
	if (qp_output_finish(stdout, error)) {
		/* Ctrl-C also ends a `tee` that takes the messages, before the capture is saved. */
		(void)signal(SIGPIPE, SIG_IGN);
		wait_for_signal(url, opens_browser);
	}
	/* A second signal ends qprof at once. */
	for (size_t i = 0; i < G_N_ELEMENTS(watches); i++)
		g_source_remove(watches[i]);
	return received_signal;
}

bool qp_viewer_serve(const struct qp_reader *reader, const struct qp_serving *serving,
		     GError **error)
{
	struct qp_open_trace *trace = qp_open_trace_create(reader);
	struct qp_web_app site = { trace, qp_capture_controller_create(reader, trace),
				   serving->old_trace, serving->target,
				   qp_symbolizer_uses_full_names(reader->symbolizer) };
	struct qp_http *http = qp_http_start(serving->port, qp_site_answer, &site, error);
	bool serves = http && (!serving->has_trace || qp_open_trace_open_now(trace, error));
	int received =
		serves ? announce_and_wait(qp_http_url(http), serving->opens_browser, error) : 0;

	/* A launched program is out of the terminal's reach, so it gets those signals from us. */
	g_autoptr(GError) unsaved = NULL;
	qp_capture_controller_finish(site.controller, received == SIGTERM ? 0 : received, &unsaved);
	/* Nobody wants what is being read, and reading cannot be interrupted. */
	if (received && (qp_open_trace_is_busy(trace) || qp_queries_are_busy()))
		_exit(unsaved ? qp_error_report(unsaved) : 0);
	g_clear_pointer(&http, qp_http_stop);
	qp_capture_controller_destroy(site.controller);
	qp_open_trace_destroy(trace);
	return received && (!unsaved || qp_fail(error, "%s", unsaved->message));
}
