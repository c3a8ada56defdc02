/* Lays a table out for a terminal. What does not fit in one block goes into the next. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "analyzer/reports/cells.h"
#include "common/duration.h"
#include "common/text.h"

#define GAP 1
#define LEAST_NAME_WIDTH 16
#define MAX_INDENTED_DEPTH 12

/* One column as it is shown: the title, then a text for each row. */
struct shown {
	GPtrArray *texts;
	unsigned width;
	bool left, begins_block;
};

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

static unsigned width_of(const char *text)
{
	unsigned width = 0;
	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

void qp_print_paragraph(FILE *out, const char *text)
{
	g_autofree char *printable = qp_text_printable(text);
	g_auto(GStrv) words = g_strsplit(printable, " ", -1);
	unsigned limit = qp_output_width(out);
	unsigned used = 0;
	for (char **word = words; *word; word++) {
		bool fits = !limit || used + 1 + width_of(*word) <= limit;
		if (word != words)
			fputc(fits ? ' ' : '\n', out);
		used = (fits && word != words ? used + 1 : 0) + width_of(*word);
		fputs(*word, out);
	}
	fputc('\n', out);
}

static char *format_cell(const struct qp_column *column, const struct qp_cell *cell)
{
	if (cell->text)
		return qp_text_printable(cell->text);
	if (cell->blank)
		return g_strdup("-");
	uint64_t size = cell->number < 0 ? -(uint64_t)cell->number : (uint64_t)cell->number;
	if (column->kind == QP_COLUMN_DURATION)
		return g_strconcat(cell->number < 0 ? "-" : "", qp_duration_format(size).text,
				   NULL);
	if (column->kind == QP_COLUMN_PERMILLE)
		return g_strdup_printf("%.1f%%", (double)cell->number / 10);
	return g_strdup_printf("%" PRId64, cell->number);
}

static bool is_shown(const struct qp_table *table, unsigned column, size_t rows)
{
	bool shows_zeroes = table->columns[column].layout != QP_IF_ANY;
	bool shown = shows_zeroes && !rows;
	for (size_t row = 0; row < rows && !shown; row++) {
		const struct qp_cell *cell = qp_table_cell(table, row, column);
		shown = (shows_zeroes && !cell->blank) || cell->number ||
			(cell->text && *cell->text);
	}
	return shown && table->columns[column].title;
}

static struct shown show_column(const struct qp_table *table, unsigned index, size_t rows)
{
	const struct qp_column *column = &table->columns[index];
	struct shown shown = { g_ptr_array_new_with_free_func(g_free), 0,
			       column->kind == QP_COLUMN_TEXT, column->layout == QP_BEGINS_BLOCK };
	for (size_t line = 0; line <= rows; line++) {
		char *text = line ? format_cell(column, qp_table_cell(table, line - 1, index))
				  : g_strdup(column->title);
		shown.width = MAX(shown.width, width_of(text));
		g_ptr_array_add(shown.texts, text);
	}
	return shown;
}

/* The two ends of a name or a stack say the most, so the middle goes. */
static void print_shortened(const char *text, unsigned room, FILE *out)
{
	if (width_of(text) <= room) {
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

static void print_padded(const struct shown *column, size_t line, FILE *out)
{
	const char *text = column->texts->pdata[line];
	int padding = (int)(column->width - width_of(text));
	fprintf(out, "%*s%s%*s", column->left ? 0 : padding, "", text, column->left ? padding : 0,
		"");
}

static void print_block(const struct shown *columns, unsigned count, const struct shown *name,
			unsigned room, FILE *out)
{
	for (size_t line = 0; line < name->texts->len; line++) {
		for (unsigned i = 0; i < count; i++) {
			print_padded(&columns[i], line, out);
			fprintf(out, "%*s", GAP + (i + 1 == count), "");
		}
		if (name->left)
			print_shortened(name->texts->pdata[line], room, out);
		else
			print_padded(name, line, out);
		fputc('\n', out);
	}
}

static void print_blocks(const struct shown *columns, unsigned count, FILE *out)
{
	const struct shown *name = &columns[--count];
	unsigned limit = qp_output_width(out);
	unsigned name_width = MIN(name->width, LEAST_NAME_WIDTH);
	unsigned first = 0;
	do {
		unsigned used = 1;
		unsigned end = first;
		while (end < count && (end == first || !limit ||
				       used + columns[end].width + GAP + name_width <= limit))
			used += columns[end++].width + GAP;
		for (unsigned split = first + 1; end < count && split < end; split++)
			while (columns[split].begins_block && end > split)
				used -= columns[--end].width + GAP;
		unsigned room = limit ? MAX(limit, used + name_width) - used : G_MAXUINT;
		if (first)
			fputc('\n', out);
		print_block(columns + first, end - first, name, room, out);
		first = end;
	} while (first < count);
}

void qp_table_print_text(const struct qp_table *table, size_t limit, FILE *out)
{
	size_t rows = limit ? MIN(limit, table->rows->len) : table->rows->len;
	g_autofree struct shown *columns = g_new(struct shown, table->column_count);
	unsigned count = 0;
	for (unsigned i = 0; i < table->column_count; i++)
		if (is_shown(table, i, rows))
			columns[count++] = show_column(table, i, rows);
	if (count)
		print_blocks(columns, count, out);
	if (rows < table->rows->len)
		fprintf(out, "and %zu more rows; --limit 0 shows all\n", table->rows->len - rows);
	while (count)
		g_ptr_array_unref(columns[--count].texts);
}

char *qp_indent(const char *name, uint32_t depth)
{
	if (depth <= MAX_INDENTED_DEPTH)
		return g_strdup_printf("%*s%s", (int)(2 * depth), "", name);
	return g_strdup_printf("%*s[%u] %s", 2 * MAX_INDENTED_DEPTH, "", depth, name);
}
