/* qprof top on a terminal: the layout and the keys. */
#include "analyzer/cli/top/displays.h"
#include "analyzer/cli/top/terminal.h"
#include "analyzer/output/exports/output.h"
#include "common/loops.h"
#include "common/paths.h"

#define TOP_LINES 2
#define MESSAGE_US (8 * G_TIME_SPAN_SECOND)
/* With fewer lines than this for tables, there is only one. */
#define LEAST_LINES_FOR_TWO 7

enum panes {
	BOTH,
	FUNCTIONS,
	THREADS,
	PANE_CHOICES
};

struct screen {
	struct qp_watch *watch;
	struct qp_top_view view;
	enum panes panes;
	int first_row, page;        /* of the first table */
	struct qp_snapshot *paused; /* what is shown meanwhile */
	char *message;
	int64_t message_until_us;
	bool shows_help, was_over;
};

static const char *const help[] = {
	"Left, Right   sort by the next column; * marks it",
	"c r y b t n   sort by calls, running, ready, blocked, total or name",
	"Up, Down      scroll; also Page Up, Page Down, Home and End",
	"Tab           show functions, threads or both",
	"a             switch between the last second and all since the start",
	"i             let a function's states include its callees, or not",
	"p, Space      pause the display; the recording goes on",
	"z             suspend or resume the recording of functions",
	"s             save the trace, for qprof report, why and view",
	"w             write the figures to a JSON file",
	"q             quit: an attached process runs on, a launched one is ended",
	"",
	"Running: on a CPU. Ready: waiting for one. Blocked: waiting for anything else.",
	"Total always includes callees. Max is since the start. ~ marks sampled times.",
};

static const struct qp_snapshot *shown_snapshot(const struct screen *screen)
{
	return screen->paused ? screen->paused : screen->watch->snapshot;
}

static struct qp_top_table *create_table(const struct screen *screen, bool of_threads)
{
	return qp_top_table_create(shown_snapshot(screen), of_threads, &screen->view,
				   (unsigned)COLS);
}

static void draw_table(const struct qp_top_table *table, int line, int height, int first_row)
{
	if (height <= 0)
		return;
	g_auto(GStrv) lines = qp_top_table_lines(table, (unsigned)first_row, (unsigned)height - 1);
	for (int i = 0; lines[i]; i++)
		qp_terminal_put(line + i, i ? A_NORMAL : A_REVERSE, lines[i]);
}

static void draw_tables(struct screen *screen, int height)
{
	g_autoptr(qp_top_table) first = create_table(screen, screen->panes == THREADS);
	int length = (int)qp_top_table_length(first);
	if (screen->panes == BOTH && height >= LEAST_LINES_FOR_TWO) {
		g_autoptr(qp_top_table) threads = create_table(screen, true);
		int wanted = (int)qp_top_table_length(threads) + 1;
		int given = MIN(wanted, MAX(height / 3, height - length - 2));
		height -= given + 1;
		draw_table(threads, TOP_LINES + height + 1, given, 0);
	}
	screen->page = MAX(height - 1, 1);
	screen->first_row = MAX(MIN(screen->first_row, length - screen->page), 0);
	draw_table(first, TOP_LINES, height, screen->first_row);
	if (!length && height > 1)
		qp_terminal_put(TOP_LINES + 1, A_NORMAL,
				screen->panes == THREADS ? "No thread has been seen."
							 : "No call has been seen.");
}

/* Returns the first line that they took. */
static int draw_messages(const struct screen *screen)
{
	int line = LINES - 1;
	int highest = line - LINES / 5;
	if (screen->message && g_get_monotonic_time() < screen->message_until_us)
		line -= qp_terminal_put_above(line, MAX(line - highest, 1), A_BOLD,
					      screen->message);
	g_autoptr(GPtrArray) warnings = qp_watch_warnings(screen->watch);
	QP_FOR_EACH(const char, warning, warnings)
		line -= qp_terminal_put_above(line, line - highest, A_NORMAL, warning);
	return line;
}

static void draw_help(void)
{
	qp_terminal_put(0, A_BOLD, "Keys of qprof top");
	for (int i = 0; i < (int)G_N_ELEMENTS(help); i++)
		qp_terminal_put(TOP_LINES + i, A_NORMAL, help[i]);
	qp_terminal_put(LINES - 1, A_REVERSE, "Any key goes back");
}

static void draw(struct screen *screen)
{
	erase();
	if (screen->shows_help) {
		draw_help();
		return;
	}
	g_autofree char *state = qp_watch_heading(screen->watch);
	g_autofree char *heading = g_strconcat(screen->paused ? "PAUSED  " : "", state, NULL);
	g_autofree char *legend = qp_top_legend(&screen->view);
	qp_terminal_put(0, A_BOLD, heading);
	qp_terminal_put(1, A_NORMAL, legend);
	draw_tables(screen, draw_messages(screen) - TOP_LINES);
	if (LINES > TOP_LINES)
		qp_terminal_put(LINES - 1, A_REVERSE,
				"q quit  h help  p pause  s save  < > sort  Tab tables  a all  "
				"i callees");
}

/* Takes the text. */
static void say(struct screen *screen, char *text)
{
	g_free(screen->message);
	screen->message = text;
	screen->message_until_us = g_get_monotonic_time() + MESSAGE_US;
}

static void write_figures(struct screen *screen)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *path = g_date_time_format(now, "qprof-top-%Y%m%d-%H%M%S.json");
	json_auto_t *figures = qp_snapshot_to_json(shown_snapshot(screen));
	g_autoptr(GError) error = NULL;
	struct qp_output_file file;
	if (qp_output_file_init(&file, path, &error))
		json_dumpf(figures, file.stream, JSON_INDENT(1));
	if (!error && qp_output_file_commit(&file, &error))
		say(screen, g_strdup_printf("Wrote the figures to %s.%s", path,
					    screen->watch->url ? " The relay has the trace." : ""));
	else
		say(screen, g_strdup_printf("Not written: %s", error->message));
	qp_output_file_deinit(&file);
}

static void save(struct screen *screen)
{
	const struct qp_watch *watch = screen->watch;
	if (watch->url) {
		write_figures(screen);
		return;
	}
	say(screen, g_strdup("Saving..."));
	draw(screen);
	refresh();
	const char *path = watch->output ? watch->output : QP_DEFAULT_TRACE;
	g_autoptr(GError) error = NULL;
	if (qp_capture_save(watch->capture, path, &error))
		say(screen,
		    g_strdup_printf("Saved the trace to %s. 'qprof report' reads it.", path));
	else
		say(screen, g_strdup_printf("Not saved: %s", error->message));
}

static void toggle_suspension(struct screen *screen)
{
	struct qp_watch *watch = screen->watch;
	const char *command = watch->status.state == QP_CAPTURE_SUSPENDED ? "resume" : "suspend";
	g_autoptr(GError) error = NULL;
	if (watch->url)
		say(screen, g_strdup("Only whoever started a session can suspend it."));
	else if (!qp_capture_command(watch->capture, command, NULL, &error))
		say(screen, g_strdup_printf("Cannot %s: %s", command, error->message));
	qp_watch_update(watch);
}

static void toggle_pause(struct screen *screen)
{
	if (screen->paused)
		g_clear_pointer(&screen->paused, qp_snapshot_unref);
	else
		screen->paused = qp_snapshot_ref(screen->watch->snapshot);
}

static void take_sort_key(struct screen *screen, int key)
{
	static const char letters[] = "crybtn";
	static const enum qp_top_field fields[] = { QP_TOP_CALLS,   QP_TOP_RUNNING, QP_TOP_READY,
						    QP_TOP_BLOCKED, QP_TOP_TOTAL,   QP_TOP_NAME };
	int step = (key == KEY_RIGHT || key == '>') - (key == KEY_LEFT || key == '<');
	const char *letter = key > 0 && key < CHAR_MAX ? strchr(letters, key) : NULL;
	if (step) {
		g_autoptr(qp_top_table) table = create_table(screen, screen->panes == THREADS);
		screen->view.sort = qp_top_table_next_sort(table, step);
	} else if (letter) {
		screen->view.sort = fields[letter - letters];
	}
	if (step || letter)
		screen->first_row = 0;
}

static void take_key(struct screen *screen, int key)
{
	switch (key) {
	case 'h':
	case '?':
	case KEY_F(1):
		screen->shows_help = true;
		break;
	case '\t':
		screen->panes = (screen->panes + 1) % PANE_CHOICES;
		screen->first_row = 0;
		break;
	case 'a':
		screen->view.sums = !screen->view.sums;
		break;
	case 'i':
		screen->view.inclusive = !screen->view.inclusive;
		break;
	case 'p':
	case ' ':
		toggle_pause(screen);
		break;
	case 'z':
		toggle_suspension(screen);
		break;
	case 's':
		save(screen);
		break;
	case 'w':
		write_figures(screen);
		break;
	case '\f':
		clearok(stdscr, TRUE);
		break;
	default:
		take_sort_key(screen, key);
		screen->first_row = qp_terminal_scroll(key, screen->first_row, screen->page);
	}
}

/* The last second of something that has ended is empty, so the sums take its place. */
static void update(struct screen *screen)
{
	qp_watch_update(screen->watch);
	bool is_over = qp_snapshot_is_final(screen->watch->snapshot);
	if (is_over != screen->was_over)
		screen->view.sums = is_over;
	screen->was_over = is_over;
}

bool qp_top_show_screen(struct qp_watch *watch, const struct qp_top_display *display,
			GError **error)
{
	if (!qp_terminal_open(error))
		return false;
	struct screen screen = { watch, display->view,
				 .panes = display->only_threads ? THREADS : BOTH };
	int64_t next_us = 0;
	for (int key = ERR; key != QP_KEY_HANGUP && !qp_watch_is_interrupted(watch);
	     key = qp_terminal_read_key()) {
		bool is_due = g_get_monotonic_time() >= next_us;
		if (is_due) {
			next_us = g_get_monotonic_time() + display->interval_us;
			update(&screen);
		}
		if (screen.shows_help && key != ERR && key != KEY_RESIZE)
			screen.shows_help = false;
		else if (key == 'q')
			break;
		else
			take_key(&screen, key);
		if (is_due || key != ERR)
			draw(&screen);
	}
	qp_terminal_close();
	qp_snapshot_unref(screen.paused);
	g_free(screen.message);
	return true;
}
