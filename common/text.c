#include "common/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>

#define USUAL_WIDTH 80
/* A command's broken line may begin with a quote, and end with one and a backslash. */
#define LEAST_COMMAND_WIDTH 8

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

/* Passes a character, or a backslash with the one that it protects. */
static const char *step_in_command(const char *at, bool *is_quoted)
{
	*is_quoted ^= *at == '\'';
	at += *at == '\\' && !*is_quoted && at[1];
	return g_utf8_next_char(at);
}

void qp_text_fold_command(FILE *out, const char *command, unsigned width, unsigned used)
{
	bool is_quoted = false, can_fold = width && g_utf8_validate(command, -1, NULL);
	width = MAX(width, LEAST_COMMAND_WIDTH);
	while (can_fold && used + qp_text_width(command) > width) {
		const char *limit = qp_text_fitting(command, width - used - 2);
		const char *end = command, *joint = NULL;
		while (end < limit && !(end > command && *end == '\\' && end + 1 == limit)) {
			end = step_in_command(end, &is_quoted);
			if (!is_quoted && strchr(" ,", end[-1]))
				joint = end;
		}
		end = joint ? joint : end;
		is_quoted &= !joint;
		fprintf(out, "%.*s%s", (int)(end - command), command,
			is_quoted ? "'\\\n'" : "\\\n");
		command = end;
		used = is_quoted;
	}
	fprintf(out, "%s\n", command);
}

unsigned qp_terminal_width(FILE *stream)
{
	struct winsize size;
	return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

unsigned qp_output_width(FILE *out)
{
	unsigned width = qp_terminal_width(out);
	if (width)
		return width;
	const char *columns = g_getenv("COLUMNS");
	return columns ? (unsigned)MIN(g_ascii_strtoull(columns, NULL, 10), G_MAXUINT16) : 0;
}

unsigned qp_prose_width(FILE *out)
{
	unsigned width = qp_output_width(out);
	return width ? width : USUAL_WIDTH;
}
