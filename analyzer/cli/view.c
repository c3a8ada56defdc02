/* qprof view: serves the viewer, or writes it as one HTML file. */
#include "analyzer/cli/command.h"
#include "analyzer/cli/options.h"
#include "analyzer/viewer/html.h"
#include "analyzer/viewer/serve.h"
#include "common/paths.h"

struct words {
	char *html, *old_trace, *target;
	gint64 max_calls;
	int port;
	gboolean no_browser;
};

static void clear_words(struct words *words)
{
	g_free(words->html);
	g_free(words->old_trace);
	g_free(words->target);
}
typedef struct words view_words;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(view_words, clear_words)

static bool parse(struct words *words, struct qp_reader *reader, char **argv, GError **error)
{
	const GOptionEntry options[] = {
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &words->html,
		  "Write one self-contained page instead of serving", "FILE" },
		{ "max-calls", 0, 0, G_OPTION_ARG_INT64, &words->max_calls,
		  "Keep the N longest calls in that page (default " G_STRINGIFY(
			  QP_HTML_DEFAULT_CALLS) ")",
		  "N" },
		{ "compare", 0, 0, G_OPTION_ARG_FILENAME, &words->old_trace,
		  "An earlier trace to compare with", "OLD" },
		{ "target", 0, 0, G_OPTION_ARG_STRING, &words->target,
		  "Capture on this machine, through ssh", "USER@HOST" },
		{ "port", 0, 0, G_OPTION_ARG_INT, &words->port,
		  "Listen on this port of 127.0.0.1 (default: a free one)", "PORT" },
		{ "no-browser", 0, 0, G_OPTION_ARG_NONE, &words->no_browser,
		  "Only print the address", NULL },
		{ 0 },
	};
	struct qp_reader_usage usage = {
		.summary = "Shows a trace in the browser, and captures new ones from there.",
		.options = options,
		.prints_no_table = true,
	};
	if (!qp_reader_parse(reader, &usage, argv, error))
		return false;
	if (words->port < 0 || words->port > UINT16_MAX)
		return qp_fail_usage(error, "--port takes a number up to %d", UINT16_MAX);
	if (words->max_calls < 1)
		return qp_fail_usage(error, "--max-calls takes a number from 1");
	if (words->html && (words->old_trace || words->target || words->port))
		return qp_fail_usage(error, "--compare, --target and --port are for the server: "
					    "leave them or --html out");
	return qp_reader_check_output(reader, words->html, error);
}

static bool run(char **argv, GError **error)
{
	g_auto(view_words) words = { .max_calls = QP_HTML_DEFAULT_CALLS };
	g_auto(qp_reader) reader = { 0 };
	if (!parse(&words, &reader, argv, error))
		return false;
	if (words.html)
		return qp_viewer_write_html(&reader, words.html, (uint64_t)words.max_calls, error);

	bool is_default = !reader.paths[1] && g_str_equal(reader.paths[0], QP_DEFAULT_TRACE);
	struct qp_serving serving = {
		.port = (uint16_t)words.port,
		.opens_browser = !words.no_browser,
		.has_trace = !is_default || g_file_test(QP_DEFAULT_TRACE, G_FILE_TEST_EXISTS),
		.old_trace = words.old_trace,
		.target = words.target,
	};
	return qp_viewer_serve(&reader, &serving, error);
}

static const struct qp_command view_command = {
	"view", "Show the timeline in a browser, and capture from there", 26, run
};
QP_COMMAND(view_command);
