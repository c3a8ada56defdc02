#include "analyzer/output/printing.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/text.h"

#define MAX_INDENTED_DEPTH 12

unsigned qp_output_width(FILE *out)
{
	struct winsize size;
	if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
		return size.ws_col;
	const char *columns = g_getenv("COLUMNS");
	return columns ? (unsigned)MIN(g_ascii_strtoull(columns, NULL, 10), G_MAXUINT16) : 0;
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

void qp_print_folded(FILE *out, const char *text, unsigned used, unsigned margin)
{
	g_autofree char *printable = qp_text_printable(text);
	g_auto(GStrv) words = g_strsplit(printable, " ", -1);
	unsigned limit = qp_output_width(out);
	for (char **word = words; *word; word++) {
		unsigned width = qp_text_width(*word);
		if (word != words) {
			bool fits = !limit || used + 1 + width <= limit;
			fprintf(out, "%c%*s", fits ? ' ' : '\n', fits ? 0 : (int)margin, "");
			used = fits ? used + 1 : margin;
		}
		fputs(*word, out);
		used += width;
	}
	fputc('\n', out);
}

void qp_print_paragraph(FILE *out, const char *text)
{
	qp_print_folded(out, text, 0, 0);
}

void qp_print_next_paragraph(FILE *out, const char *text)
{
	if (!text)
		return;
	fputc('\n', out);
	qp_print_paragraph(out, text);
}

void qp_print_shortened(FILE *out, const char *text, unsigned room)
{
	if (qp_text_width(text) <= room) {
		fputs(text, out);
		return;
	}
	const char *head_end = text;
	const char *tail = text + strlen(text);
	unsigned used = 1;
	for (; used + character_width(head_end) <= room / 2 + 1;
	     head_end = g_utf8_next_char(head_end))
		used += character_width(head_end);
	while (used + character_width(g_utf8_prev_char(tail)) <= room) {
		tail = g_utf8_prev_char(tail);
		used += character_width(tail);
	}
	fprintf(out, "%.*s…%s", (int)(head_end - text), text, tail);
}

void qp_print_rows_left_out(FILE *out, size_t count)
{
	if (count)
		fprintf(out, "and %zu more row%s; --limit 0 shows all\n", count,
			count == 1 ? "" : "s");
}

void qp_print_bystanders(FILE *out, unsigned count)
{
	if (count)
		fprintf(out, "\nThreads of other programs: %u; --all-threads shows them.\n", count);
}

char *qp_indent(const char *name, uint32_t depth)
{
	if (depth <= MAX_INDENTED_DEPTH)
		return g_strdup_printf("%*s%s", (int)(2 * depth), "", name);
	return g_strdup_printf("%*s[%u] %s", 2 * MAX_INDENTED_DEPTH, "", depth, name);
}

bool qp_output_finish(FILE *out, GError **error)
{
	return (fflush(out) == 0 && !ferror(out)) ||
	       qp_fail(error, "cannot write the result: %s", g_strerror(errno));
}
