/* The whole terminal, through ncurses. */
#pragma once
#include <curses.h>

#include "common/error.h"

#define QP_KEY_ESCAPE 27
/* Not a key: the terminal has gone. */
#define QP_KEY_HANGUP (KEY_MAX + 1)

/* Whether both standard input and output are a terminal that can show a screen. */
bool qp_terminal_is_usable(void);
bool qp_terminal_open(GError **error);
void qp_terminal_close(void);

/* Shows the screen, and waits a tenth of a second at most. ERR if no key came. */
int qp_terminal_read_key(void);
/* Fills one line with any bytes, cut to fit. A line that is off the screen is left out. */
void qp_terminal_put(int line, attr_t attributes, const char *text);
/* Folds a sentence over the lines above `bottom`, at most `limit`. Returns how many it took. */
int qp_terminal_put_above(int bottom, int limit, attr_t attributes, const char *text);
/* Where the arrow and page keys take a position in a list, of which `page` lines show. */
int qp_terminal_scroll(int key, int position, int page);
