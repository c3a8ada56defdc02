#include "analyzer/output/table.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/output/cells.h"
#include "common/csv.h"

#define DRAINED_ROWS 1024

bool qp_format_parse(const char *name, enum qp_format *format, GError **error)
{
	static const char *const names[] = { "text", "json", "csv" };
	for (unsigned i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!name || strcmp(name, names[i]) == 0) {
			*format = i;
			return true;
		}
	}
	return qp_fail_usage(error, "there is no format '%s': choose text, json or csv", name);
}

struct qp_table *qp_table_create(const struct qp_column *columns)
{
	struct qp_table *table = g_new(struct qp_table, 1);
	*table = (struct qp_table){
		.columns = columns,
		.rows = g_array_new(FALSE, FALSE, sizeof(struct qp_table_row)),
		.cells = g_array_new(FALSE, FALSE, sizeof(struct qp_cell)),
		.texts = g_string_chunk_new(4096),
	};
	while (columns[table->column_count].key || columns[table->column_count].title)
		table->column_count++;
	return table;
}

void qp_table_destroy(struct qp_table *table)
{
	g_array_unref(table->rows);
	g_array_unref(table->cells);
	g_string_chunk_free(table->texts);
	g_free(table);
}

void qp_table_add_row(struct qp_table *table, const void *subject)
{
	struct qp_table_row row = { subject, table->cells->len };
	g_assert(row.first_cell == table->rows->len * table->column_count);
	g_array_append_val(table->rows, row);
}

void qp_table_add_text(struct qp_table *table, const char *text)
{
	struct qp_cell cell = { .text = g_string_chunk_insert_const(table->texts, text ? text : ""),
				.is_text = true };
	g_array_append_val(table->cells, cell);
}

void qp_table_add_name(struct qp_table *table, const char *name, const char *details)
{
	g_autofree char *text = g_strconcat(name, details, NULL);
	struct qp_cell cell = { .text = g_string_chunk_insert_const(table->texts, text),
				.is_text = true,
				.details_size = (uint32_t)strlen(details) };
	g_array_append_val(table->cells, cell);
}

void qp_table_add_number(struct qp_table *table, int64_t number)
{
	struct qp_cell cell = { .number = number };
	g_array_append_val(table->cells, cell);
}

void qp_table_add_blank(struct qp_table *table)
{
	struct qp_cell cell = { .blank = true };
	g_array_append_val(table->cells, cell);
}

void qp_table_add_states(struct qp_table *table, const struct qp_times *times)
{
	for (int state = 0; state < QP_STATE_COUNT; state++)
		qp_table_add_number(table, (int64_t)times->ns[state]);
}

static int find_column(const struct qp_column *columns, const char *key)
{
	g_autofree char *with_unit = g_strconcat(key, "_ns", NULL);
	for (int i = 0; columns[i].key || columns[i].title; i++)
		if (!g_strcmp0(columns[i].key, key) || !g_strcmp0(columns[i].key, with_unit))
			return i;
	return -1;
}

bool qp_columns_check_key(const struct qp_column *columns, const char *key, GError **error)
{
	if (find_column(columns, key) >= 0)
		return true;
	g_autoptr(GString) keys = g_string_new(NULL);
	for (; columns->key || columns->title; columns++)
		if (columns->key)
			g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", columns->key);
	g_string_replace(keys, "_ns", "", 0);
	return qp_fail_usage(error, "there is no column '%s' to sort by: choose one of %s", key,
			     keys->str);
}

struct order {
	const struct qp_cell *column; /* the first row's cell, before any sorting */
	enum qp_column_kind kind;
};

static int compare_rows(gconstpointer left, gconstpointer right, gpointer data)
{
	const struct order *order = data;
	const struct qp_cell *a = order->column + ((const struct qp_table_row *)left)->first_cell;
	const struct qp_cell *b = order->column + ((const struct qp_table_row *)right)->first_cell;
	if (order->kind == QP_COLUMN_TEXT)
		return g_strcmp0(a->is_text ? a->text : NULL, b->is_text ? b->text : NULL);
	int64_t first = a->is_text ? 0 : a->number, second = b->is_text ? 0 : b->number;
	int upwards = (first > second) - (first < second);
	return order->kind == QP_COLUMN_ID ? upwards : -upwards;
}

void qp_table_sort(struct qp_table *table, const char *key)
{
	int column = key ? find_column(table->columns, key) : -1;
	if (column < 0 || !table->rows->len)
		return;
	struct order order = { &g_array_index(table->cells, struct qp_cell, column),
			       table->columns[column].kind };
	g_array_sort_with_data(table->rows, compare_rows, &order);
}

size_t qp_table_length(const struct qp_table *table)
{
	return table->rows->len;
}

const void *qp_table_subject(const struct qp_table *table, size_t row)
{
	return g_array_index(table->rows, struct qp_table_row, row).subject;
}

static void print_csv_text(const char *text, FILE *out)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_autofree char *field = qp_csv_field(valid);
	fputs(field, out);
}

static void print_csv_cell(const struct qp_column *column, const struct qp_cell *cell, FILE *out)
{
	if (cell->is_text)
		print_csv_text(cell->text, out);
	else if (!cell->blank && column->kind == QP_COLUMN_PERMILLE)
		fprintf(out, "%.1f", (double)cell->number / 10);
	else if (!cell->blank)
		fprintf(out, "%" PRId64, cell->number);
}

/* With no row, the header. */
static void print_csv_line(const struct qp_table *table, const size_t *row, FILE *out)
{
	const char *separator = "";
	for (unsigned i = 0; i < table->column_count; i++) {
		const struct qp_column *column = &table->columns[i];
		if (!column->key)
			continue;
		fputs(separator, out);
		separator = ",";
		if (row)
			print_csv_cell(column, qp_table_cell(table, *row, i), out);
		else
			fputs(column->key, out);
	}
	fputc('\n', out);
}

static void print_csv(const struct qp_table *table, FILE *out)
{
	if (!table->has_printed_header)
		print_csv_line(table, NULL, out);
	for (size_t row = 0; row < table->rows->len; row++)
		print_csv_line(table, &row, out);
}

void qp_table_drain(struct qp_table *table, enum qp_format format, FILE *out)
{
	if (format != QP_FORMAT_CSV || table->rows->len < DRAINED_ROWS)
		return;
	print_csv(table, out);
	table->has_printed_header = true;
	g_array_set_size(table->rows, 0);
	g_array_set_size(table->cells, 0);
	g_string_chunk_clear(table->texts);
}

void qp_table_print(const struct qp_table *table, enum qp_format format, size_t limit, FILE *out)
{
	if (format == QP_FORMAT_CSV)
		print_csv(table, out);
	else if (format == QP_FORMAT_TEXT)
		qp_table_print_text(table, limit, out);
}
