/* Lays a table out for a terminal. What does not fit in one block goes into the next. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/output/cells.h"
#include "analyzer/output/cut_name.h"
#include "analyzer/output/name_column.h"
#include "common/duration.h"
#include "common/text.h"

#define GAP 1
#define LEAST_NAME_WIDTH 16

/* One column as it is shown: the title, then a text for each row. */
struct text_column {
	GPtrArray *texts;
	GPtrArray *details; /* what follows each, or NULL; `width` includes it */
	unsigned width;
	bool left, begins_block, is_spare, is_folded;
};

static char *format_cell(const struct qp_column *column, const struct qp_cell *cell)
{
	if (cell->is_text) {
		g_autofree char *name =
			g_strndup(cell->text, strlen(cell->text) - cell->details_size);
		return qp_text_printable(name);
	}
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

static bool has_any(const struct qp_table *table, unsigned column, size_t rows, bool counts_zeroes)
{
	for (size_t row = 0; row < rows; row++) {
		const struct qp_cell *cell = qp_table_cell(table, row, column);
		if ((counts_zeroes && !cell->blank) ||
		    (cell->is_text ? *cell->text != '\0' : cell->number != 0))
			return true;
	}
	return counts_zeroes && !rows;
}

static struct text_column format_column(const struct qp_table *table, unsigned index, size_t rows)
{
	const struct qp_column *column = &table->columns[index];
	struct text_column formatted = {
		.texts = g_ptr_array_new_with_free_func(g_free),
		.details = g_ptr_array_new_with_free_func(g_free),
		.left = column->kind == QP_COLUMN_TEXT,
		.begins_block = column->layout & QP_BEGINS_BLOCK,
		.is_folded = column->layout & QP_SENTENCES,
		.is_spare = (column->layout & QP_IF_ROOM) && !has_any(table, index, rows, false),
	};
	for (size_t line = 0; line <= rows; line++) {
		const struct qp_cell *cell = line ? qp_table_cell(table, line - 1, index) : NULL;
		char *text = cell ? format_cell(column, cell) : g_strdup(column->title);
		char *details =
			cell && cell->details_size
				? qp_text_printable(strchr(cell->text, '\0') - cell->details_size)
				: NULL;
		formatted.width = MAX(formatted.width,
				      qp_text_width(text) + (details ? qp_text_width(details) : 0));
		g_ptr_array_add(formatted.texts, text);
		if (formatted.left)
			g_ptr_array_add(formatted.details, details);
	}
	return formatted;
}

static void clear_column(struct text_column *column)
{
	g_ptr_array_unref(column->texts);
	g_ptr_array_unref(column->details);
}

static void print_padded(const struct text_column *column, size_t line, FILE *out)
{
	const char *text = column->texts->pdata[line];
	int padding = (int)(column->width - qp_text_width(text));
	fprintf(out, "%*s%s%*s", column->left ? 0 : padding, "", text, column->left ? padding : 0,
		"");
}

static void narrow(struct text_column *column, unsigned width)
{
	if (column->width <= width)
		return;
	g_autofree char **cuts =
		qp_cut_names((char **)column->texts->pdata, column->texts->len, width);
	for (guint line = 0; line < column->texts->len; line++) {
		g_free(column->texts->pdata[line]);
		column->texts->pdata[line] = cuts[line];
	}
	column->width = width;
}

static void print_block(const struct text_column *columns, unsigned count,
			const struct text_column *name, unsigned used, unsigned room, FILE *out)
{
	g_auto(qp_name_column) names =
		qp_name_column_init(name->texts, used, room, name->is_folded);
	for (guint line = 0; line < name->texts->len; line++) {
		for (unsigned i = 0; i < count; i++) {
			print_padded(&columns[i], line, out);
			fprintf(out, "%*s", GAP + (i + 1 == count), "");
		}
		if (name->left) {
			qp_name_column_print(&names, line, name->details->pdata[line], out);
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
	unsigned room = limit ? qp_room_beside(limit, used) : G_MAXUINT;
	/* A screen counts on one line for each row. */
	if (!qp_tables_are_wrapping())
		narrow(&columns[count - 1], room);
	print_block(columns, count - 1, &columns[count - 1], used, room, out);
}

/* Columns of zeroes give way to those that say something. Returns how many are left. */
static unsigned drop_spare(struct text_column *columns, unsigned count, unsigned limit)
{
	unsigned width = 0, kept = 0;
	for (unsigned i = 0; i < count; i++)
		width += columns[i].width + GAP;
	for (unsigned i = 0; i < count; i++) {
		if (!limit || width <= limit || !columns[i].is_spare || i + 1 == count) {
			columns[kept++] = columns[i];
			continue;
		}
		columns[i + 1].begins_block |= columns[i].begins_block;
		clear_column(&columns[i]);
	}
	return kept;
}

static void print_rows(const struct qp_table *table, size_t rows, unsigned width,
		       void (*lay_out)(struct text_column *, unsigned, unsigned, FILE *), FILE *out)
{
	g_autofree struct text_column *columns = g_new(struct text_column, table->column_count);
	unsigned count = 0;
	for (unsigned i = 0; i < table->column_count; i++)
		if (table->columns[i].title &&
		    has_any(table, i, rows, !(table->columns[i].layout & QP_IF_ANY)))
			columns[count++] = format_column(table, i, rows);
	count = drop_spare(columns, count, width);
	if (count)
		lay_out(columns, count, width, out);
	while (count)
		clear_column(&columns[--count]);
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
