/* qprof top for a pipe or a file: tables or JSON lines, one after the other. */
#include <poll.h>
#include <unistd.h>

#include "analyzer/cli/top/displays.h"
#include "analyzer/output/printing.h"
#include "common/loops.h"

#define POLL_US (20 * G_TIME_SPAN_MILLISECOND)

static void print_table(const struct qp_snapshot *snapshot, bool of_threads,
			const struct qp_top_display *display)
{
	g_autoptr(qp_top_table) table =
		qp_top_table_create(snapshot, of_threads, &display->view, qp_output_width(stdout));
	unsigned length = qp_top_table_length(table);
	unsigned shown = display->limit ? MIN(display->limit, length) : length;
	g_auto(GStrv) lines = qp_top_table_lines(table, 0, shown);
	for (char **line = lines; *line; line++)
		puts(*line);
	qp_print_rows_left_out(stdout, length - shown);
	putchar('\n');
}

static void print_text(const struct qp_watch *watch, const struct qp_top_display *display)
{
	g_autofree char *heading = qp_watch_heading(watch);
	g_autofree char *legend = qp_top_legend(&display->view);
	qp_print_paragraph(stdout, heading);
	qp_print_paragraph(stdout, legend);
	if (!display->only_threads)
		print_table(watch->snapshot, false, display);
	print_table(watch->snapshot, true, display);
}

/* errno cannot tell: the write that failed may be any since the last flush. */
static bool reader_has_gone(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };
	return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

static bool print(const struct qp_watch *watch, const struct qp_top_display *display,
		  GError **error)
{
	if (display->json) {
		json_auto_t *figures = qp_snapshot_to_json(watch->snapshot);
		json_dumpf(figures, stdout, JSON_COMPACT);
		putchar('\n');
	} else {
		print_text(watch, display);
	}
	/* A reader such as head has had enough; SIGPIPE ends the watch. */
	g_autoptr(GError) failure = NULL;
	return qp_output_finish(stdout, &failure) || reader_has_gone() ||
	       qp_fail(error, "%s", failure->message);
}

/* Returns the warnings that are in force, and prints those that were not before. */
static GHashTable *warn(const struct qp_watch *watch, GHashTable *before)
{
	GHashTable *now = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) warnings = qp_watch_warnings(watch);
	QP_FOR_EACH(const char, warning, warnings) {
		if (!g_hash_table_contains(before, warning))
			qp_warn("%s", warning);
		g_hash_table_add(now, g_strdup(warning));
	}
	g_hash_table_unref(before);
	return now;
}

bool qp_top_print_batch(struct qp_watch *watch, const struct qp_top_display *display,
			GError **error)
{
	g_autoptr(GHashTable) warned = g_hash_table_new(NULL, NULL);
	struct qp_top_display current = *display;
	int64_t next_us = g_get_monotonic_time() + display->interval_us;
	for (bool is_last = false; !is_last;) {
		g_usleep(POLL_US);
		qp_watch_update(watch);
		is_last = qp_watch_is_over(watch) || qp_watch_is_interrupted(watch);
		if (!is_last && g_get_monotonic_time() < next_us)
			continue;
		next_us = MAX(next_us + display->interval_us, g_get_monotonic_time());
		current.view.sums |= qp_watch_is_over(watch);
		warned = warn(watch, warned);
		if (!print(watch, &current, error))
			return false;
	}
	return true;
}
