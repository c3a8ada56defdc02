#include "common/text.h"

#include <glib.h>
#include <sys/ioctl.h>

char *qp_text_printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *printable = g_string_new(NULL);
	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);
		if (g_unichar_iscntrl(character))
			g_string_append_printf(printable, "\\x%02x", character);
		else
			g_string_append_unichar(printable, character);
	}
	return g_string_free(printable, FALSE);
}

static unsigned character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);
	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

unsigned qp_text_width(const char *text)
{
	unsigned width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

const char *qp_text_fitting(const char *text, unsigned room)
{
	for (unsigned used = 0; *text && (!used || used + character_width(text) <= room);
	     text = g_utf8_next_char(text))
		used += character_width(text);
	return text;
}

static void break_line(FILE *out, struct qp_folding *folding)
{
	fprintf(out, "\n%*s", (int)folding->margin, "");
	folding->used = folding->margin;
}

void qp_text_fold(FILE *out, const char *text, struct qp_folding folding)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	unsigned width = folding.width ? folding.width : G_MAXUINT;
	folding.margin = MIN(folding.margin, width - width / 4);
	for (char **word = words; *word; word++) {
		if (word != words && folding.used + 1 + qp_text_width(*word) > width) {
			break_line(out, &folding);
		} else if (word != words) {
			fputc(' ', out);
			folding.used++;
		}
		const char *rest = *word;
		for (const char *end;
		     *(end = qp_text_fitting(rest, width - MIN(folding.used, width))); rest = end) {
			fprintf(out, "%.*s", (int)(end - rest), rest);
			break_line(out, &folding);
		}
		fputs(rest, out);
		folding.used += qp_text_width(rest);
	}
	fputc('\n', out);
}

unsigned qp_terminal_width(FILE *stream)
{
	struct winsize size;
	return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
