/* Lays a table out for a terminal. What does not fit in one block goes into the next. */
#include <inttypes.h>

#include "analyzer/output/cells.h"
#include "analyzer/output/cut_name.h"
#include "common/duration.h"
#include "common/text.h"

#define GAP 1
#define LEAST_NAME_WIDTH 16

static bool wraps_names;

/* One column as it is shown: the title, then a text for each row. */
struct text_column {
	GPtrArray *texts;
	unsigned width;
	bool left, begins_block;
};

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

static struct text_column format_column(const struct qp_table *table, unsigned index, size_t rows)
{
	const struct qp_column *column = &table->columns[index];
	struct text_column formatted = { g_ptr_array_new_with_free_func(g_free), 0,
					 column->kind == QP_COLUMN_TEXT,
					 column->layout == QP_BEGINS_BLOCK };
	for (size_t line = 0; line <= rows; line++) {
		char *text = line ? format_cell(column, qp_table_cell(table, line - 1, index))
				  : g_strdup(column->title);
		formatted.width = MAX(formatted.width, qp_text_width(text));
		g_ptr_array_add(formatted.texts, text);
	}
	return formatted;
}

static void print_padded(const struct text_column *column, size_t line, FILE *out)
{
	const char *text = column->texts->pdata[line];
	int padding = (int)(column->width - qp_text_width(text));
	fprintf(out, "%*s%s%*s", column->left ? 0 : padding, "", text, column->left ? padding : 0,
		"");
}

void qp_tables_wrap_names(void)
{
	wraps_names = true;
}

static void print_name(const char *name, unsigned used, unsigned room, FILE *out)
{
	if (wraps_names && qp_text_width(name) > room) {
		qp_text_fold(out, name, (struct qp_folding){ used + room, used, used + 2 });
		return;
	}
	g_autofree char *cut = qp_cut_name(name, room);
	fprintf(out, "%s\n", cut);
}

static void narrow(struct text_column *column, unsigned width)
{
	if (column->width <= width)
		return;
	for (guint line = 0; line < column->texts->len; line++) {
		g_autofree char *whole = column->texts->pdata[line];
		column->texts->pdata[line] = qp_cut_name(whole, width);
	}
	column->width = width;
}

static void print_block(const struct text_column *columns, unsigned count,
			const struct text_column *name, unsigned used, unsigned room, FILE *out)
{
	for (size_t line = 0; line < name->texts->len; line++) {
		for (unsigned i = 0; i < count; i++) {
			print_padded(&columns[i], line, out);
			fprintf(out, "%*s", GAP + (i + 1 == count), "");
		}
		if (name->left) {
			print_name(name->texts->pdata[line], used, room, out);
		} else {
			print_padded(name, line, out);
			fputc('\n', out);
		}
	}
}

static void print_blocks(struct text_column *columns, unsigned count, unsigned limit, FILE *out)
{
	const struct text_column *name = &columns[--count];
	unsigned name_width = MIN(name->width, MAX(LEAST_NAME_WIDTH, limit / 4));
	for (unsigned i = 0; limit && i < count; i++)
		if (columns[i].left)
			narrow(&columns[i], qp_room_beside(limit, name_width + GAP + 1));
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
		print_block(columns + first, end - first, name, used, room, out);
		first = end;
	} while (first < count);
}

static void print_one_block(struct text_column *columns, unsigned count, unsigned limit, FILE *out)
{
	unsigned used = 1;
	for (unsigned i = 0; i + 1 < count; i++)
		used += columns[i].width + GAP;
	print_block(columns, count - 1, &columns[count - 1], used,
		    limit ? qp_room_beside(limit, used) : G_MAXUINT, out);
}

static void print_rows(const struct qp_table *table, size_t rows, unsigned width,
		       void (*lay_out)(struct text_column *, unsigned, unsigned, FILE *), FILE *out)
{
	g_autofree struct text_column *columns = g_new(struct text_column, table->column_count);
	unsigned count = 0;
	for (unsigned i = 0; i < table->column_count; i++)
		if (is_shown(table, i, rows))
			columns[count++] = format_column(table, i, rows);
	if (count)
		lay_out(columns, count, width, out);
	while (count)
		g_ptr_array_unref(columns[--count].texts);
}

void qp_table_print_text(const struct qp_table *table, size_t limit, FILE *out)
{
	size_t rows = limit ? MIN(limit, table->rows->len) : table->rows->len;
	print_rows(table, rows, qp_output_width(out), print_blocks, out);
	qp_print_rows_left_out(out, table->rows->len - rows);
}

char **qp_table_lines(const struct qp_table *table, unsigned width)
{
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	print_rows(table, table->rows->len, width, print_one_block, out);
	fclose(out);
	return g_strsplit(g_strchomp(text), "\n", -1);
}
