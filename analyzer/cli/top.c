/* qprof top: reads the options, and starts a live profile on a screen or a pipe. */
#include "analyzer/cli/command.h"
#include "analyzer/cli/top/chooser.h"
#include "analyzer/cli/top/displays.h"
#include "analyzer/cli/top/terminal.h"
#include "analyzer/input/span_rule.h"
#include "analyzer/output/name_column.h"
#include "analyzer/output/table.h"
#include "common/duration.h"
#include "common/help.h"

#define SCREEN_INTERVAL "400ms"
#define BATCH_INTERVAL "1s"
#define LEAST_INTERVAL_NS (100 * QP_MS)
#define DEFAULT_LIMIT 20
#define DEFAULT_KEEP_LAST "256M"

/* As file names, values stay the bytes that they are in any locale. */
#define TEXT G_OPTION_ARG_FILENAME
#define FLAG G_OPTION_ARG_NONE

struct words {
	char *sort, *format, *interval, *duration, *sysroot, *symbols;
	char **spans;
	int limit;
	gboolean batch, threads, sums, inclusive, full_names;

	/* For a recording of our own. */
	char *output;
	struct qp_recording_options recording;

	char **rest;    /* the command's name and its operands */
	char **program; /* borrowed: what follows "--" */
};

static void clear_words(struct words *w)
{
	char *texts[] = { w->sort,    w->format,  w->interval, w->duration,
			  w->sysroot, w->symbols, w->output };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(texts[i]);
	g_strfreev(w->spans);
	g_strfreev(w->rest);
	qp_recording_options_clear(&w->recording);
}

static void add_display_options(GOptionContext *context, struct words *w)
{
	const GOptionEntry entries[] = {
		{ "sort", 's', 0, TEXT, &w->sort, "By running, ready, blocked, calls, total, ...",
		  "COLUMN" },
		{ "threads", 0, 0, FLAG, &w->threads, "Show only the threads", NULL },
		{ "all", 'a', 0, FLAG, &w->sums, "Show all since the start, not the last second",
		  NULL },
		{ "callees", 'i', 0, FLAG, &w->inclusive, "A function's states include its callees",
		  NULL },
		{ "interval", 'd', 0, TEXT, &w->interval, "Time between updates", "DURATION" },
		{ "duration", 0, 0, TEXT, &w->duration, "Quit after this time", "DURATION" },
		{ "batch", 'b', 0, FLAG, &w->batch, "Print one table after the other, as in a pipe",
		  NULL },
		{ "format", 0, 0, TEXT, &w->format, "text, or json: one line for each update",
		  "FORMAT" },
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &w->limit,
		  "Rows of a printed table (default " G_STRINGIFY(DEFAULT_LIMIT) "; 0: all)", "N" },
		{ "span", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &w->spans,
		  "Make a call of each pair of these events", QP_SPAN_FORM },
		{ "full-names", 0, 0, FLAG, &w->full_names, "Show C++ names whole", NULL },
		{ "sysroot", 0, 0, TEXT, &w->sysroot, "Look for the target's binaries below DIR",
		  "DIR" },
		{ "symbols", 0, 0, TEXT, &w->symbols, "Take the program's names from an nm listing",
		  "NM_LISTING" },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
}

static void add_recording_options(GOptionContext *context, struct words *w)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, TEXT, &w->output,
		  "Save all the trace here at the end; else " DEFAULT_KEEP_LAST " are kept",
		  "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_option_context_add_main_entries(context, entries, NULL);
	qp_recording_options_declare(
		&w->recording, QP_OPTIONS_COMMON | QP_OPTIONS_LAUNCH | QP_OPTIONS_METHODS, context);
}

static bool parse_words(struct words *words, char **argv, GError **error)
{
	g_autoptr(GStrvBuilder) own = g_strv_builder_new();
	for (; *argv && !g_str_equal(*argv, "--"); argv++)
		g_strv_builder_add(own, *argv);
	words->rest = g_strv_builder_end(own);
	words->program = *argv && argv[1] ? argv + 1 : NULL;

	g_autoptr(GOptionContext) context =
		g_option_context_new("[PID|NAME|URL | -- PROGRAM [ARG...]]");
	g_option_context_set_summary(
		context, "Shows calls and running, ready and blocked time as they happen.\n"
			 "URL is net://RELAY[:LIVE_PORT][/host/HOST[/SESSION]].");
	add_display_options(context, words);
	add_recording_options(context, words);
	if (!qp_parse_options(context, &words->rest, error))
		return false;
	guint operands = g_strv_length(words->rest) - 1;
	if (operands + !!words->program > 1 || (operands && words->recording.system_wide))
		return qp_fail_usage(error, "name one thing to watch: a PID, a name, a URL, "
					    "--system-wide or -- PROGRAM");
	return words->program || !(words->recording.environment || words->recording.cwd) ||
	       qp_fail_usage(error, "--env and --cwd are for a program to start: -- PROGRAM");
}

static bool read_display(const struct words *words, bool on_screen, struct qp_top_display *display,
			 GError **error)
{
	*display = (struct qp_top_display){
		.view = { QP_TOP_RUNNING, words->sums, words->inclusive, words->full_names },
		.only_threads = words->threads,
		.json = g_strcmp0(words->format, "json") == 0,
		.limit = (unsigned)words->limit,
	};
	if (words->format && !display->json && !g_str_equal(words->format, "text"))
		return qp_fail_usage(error, "top has no format '%s': choose text or json",
				     words->format);
	if (words->limit < 0)
		return qp_fail_usage(error, "--limit takes a number of rows, or 0 for all");
	const char *usual = on_screen ? SCREEN_INTERVAL : BATCH_INTERVAL;
	uint64_t interval_ns = 0;
	if (!qp_duration_parse(words->interval ? words->interval : usual, &interval_ns, error))
		return false;
	if (interval_ns < LEAST_INTERVAL_NS)
		return qp_fail_usage(error, "--interval must be 100ms or more");
	display->interval_us = (int64_t)(interval_ns / QP_US);
	return !words->sort || qp_top_parse_sort(words->sort, &display->view.sort, error);
}

static bool asks_to_record(const struct words *words)
{
	g_auto(GStrv) options = qp_recording_options_to_words(&words->recording);
	return words->output || *options;
}

static bool read_watch(struct words *words, struct qp_watch *watch, GError **error)
{
	const char *operand = words->rest[1];
	watch->url = operand && strstr(operand, "://") ? operand : NULL;
	watch->output = words->output;
	watch->request = (struct qp_capture_request){
		.program = words->program,
		.options = &words->recording,
		.sysroot = words->sysroot,
		.symbols = words->symbols,
		.spans = words->spans,
	};
	for (char **span = words->spans; span && *span; span++)
		if (!qp_span_rule_parse(*span, &(struct qp_span_rule){ 0 }))
			return qp_fail_usage(error, "--span takes " QP_SPAN_FORM ", not '%s'",
					     *span);
	if (watch->url && asks_to_record(words))
		return qp_fail_usage(error, "with a URL, others record and the relay keeps the "
					    "trace: give the recording options to them");
	if (!words->recording.keep_last && !words->output)
		words->recording.keep_last = g_strdup(DEFAULT_KEEP_LAST);
	if (words->duration && !qp_duration_parse(words->duration, &watch->duration_ns, error))
		return false;
	return !words->duration || watch->duration_ns ||
	       qp_fail_usage(error, "--duration must be more than 0. Leave it out for no limit.");
}

static bool watch_it(struct words *words, GError **error)
{
	bool on_screen = !words->batch && !words->format && qp_terminal_is_usable();
	struct qp_top_display display;
	g_autofree char *process = NULL;
	g_auto(qp_watch) watch = { 0 };
	if (!read_display(words, on_screen, &display, error) || !read_watch(words, &watch, error))
		return false;
	if (!watch.url && !words->program && !words->recording.system_wide) {
		if (!qp_choose_process(words->rest[1], &watch.request, on_screen, &process, error))
			return false;
		if (!process)
			return true;
		watch.request.process = process;
	}
	if (words->full_names && !on_screen)
		qp_tables_wrap_names();
	if (!qp_watch_start(&watch, error))
		return false;
	bool shown = on_screen ? qp_top_show_screen(&watch, &display, error)
			       : qp_top_print_batch(&watch, &display, error);
	return qp_watch_finish(&watch, shown ? error : NULL) && shown;
}

static bool run(char **argv, GError **error)
{
	struct words words = { .limit = DEFAULT_LIMIT };
	bool succeeded = parse_words(&words, argv, error) && watch_it(&words, error);
	clear_words(&words);
	return succeeded;
}

static const struct qp_command top_command = { "top", "Watch a process or a relay live", 13, run };
QP_COMMAND(top_command);
