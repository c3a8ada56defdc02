#include "analyzer/cli/top/terminal.h"

#include <poll.h>
#include <unistd.h>
#include <wchar.h>

#include "common/text.h"

#define KEY_WAIT_MS 100
#define ESCAPE_WAIT_MS 50
#define FAR (G_MAXINT / 2)

static SCREEN *screen;

bool qp_terminal_is_usable(void)
{
	const char *type = g_getenv("TERM");
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	       !g_str_equal(type, "dumb");
}

bool qp_terminal_open(GError **error)
{
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return qp_fail(error,
			       "the terminal type '%s' is not known here. Set TERM=xterm, or use "
			       "--batch.",
			       g_getenv("TERM"));
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	timeout(KEY_WAIT_MS);
	set_escdelay(ESCAPE_WAIT_MS);
	return true;
}

void qp_terminal_close(void)
{
	endwin();
	delscreen(g_steal_pointer(&screen));
}

int qp_terminal_read_key(void)
{
	int key = getch();
	bool hung_up = key == ERR && poll(&(struct pollfd){ STDIN_FILENO, 0, 0 }, 1, 0) > 0;
	return hung_up ? QP_KEY_HANGUP : key;
}

/* The end of the longest start of a text that fits the width. */
static const char *end_of_fit(const char *text, int width)
{
	for (; *text; text = g_utf8_next_char(text)) {
		int cells = wcwidth((wchar_t)g_utf8_get_char(text));
		width -= cells < 0 ? 1 : cells;
		if (width < 0)
			break;
	}
	return text;
}

void qp_terminal_put(int line, attr_t attributes, const char *text)
{
	if (line < 0 || line >= LINES)
		return;
	g_autofree char *printable = qp_text_printable(text);
	bool fits = !*end_of_fit(printable, COLS);
	attrset((int)attributes);
	mvhline(line, 0, ' ' | attributes, COLS);
	mvaddnstr(line, 0, printable, (int)(end_of_fit(printable, COLS - !fits) - printable));
	if (!fits)
		addstr("…");
	attrset(A_NORMAL);
}

int qp_terminal_put_above(int bottom, int limit, attr_t attributes, const char *text)
{
	g_autofree char *printable = qp_text_printable(text);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (const char *rest = printable; *rest && (int)lines->len < limit; rest += *rest == ' ') {
		const char *end = end_of_fit(rest, COLS);
		const char *space = *end ? memrchr(rest, ' ', (size_t)(end - rest) + 1) : NULL;
		if ((int)lines->len + 1 == limit)
			end += strlen(end);
		else if (space && space > rest)
			end = space;
		g_ptr_array_add(lines, g_strndup(rest, (gsize)(end - rest)));
		rest = end;
	}
	for (guint i = 0; i < lines->len; i++)
		qp_terminal_put(bottom - (int)(lines->len - i), attributes, lines->pdata[i]);
	return (int)lines->len;
}

int qp_terminal_scroll(int key, int position, int page)
{
	const struct {
		int key, step;
	} moves[] = { { KEY_UP, -1 },     { KEY_DOWN, 1 },      { 'k', -1 },
		      { 'j', 1 },         { KEY_PPAGE, -page }, { KEY_NPAGE, page },
		      { KEY_HOME, -FAR }, { KEY_END, FAR } };
	for (size_t i = 0; i < G_N_ELEMENTS(moves); i++)
		if (moves[i].key == key)
			return CLAMP(position + moves[i].step, 0, FAR);
	return position;
}
