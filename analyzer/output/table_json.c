#include "analyzer/output/table_json.h"

#include "analyzer/output/cells.h"

static json_t *cell_json(const struct qp_column *column, const struct qp_cell *cell)
{
	if (cell->is_text)
		return qp_json_text(cell->text);
	if (cell->blank)
		return json_null();
	return column->kind == QP_COLUMN_PERMILLE ? json_real((double)cell->number / 10)
						  : json_integer(cell->number);
}

json_t *qp_table_row_json(const struct qp_table *table, size_t row)
{
	json_t *object = json_object();
	for (unsigned i = 0; i < table->column_count; i++) {
		const struct qp_column *column = &table->columns[i];
		if (column->key)
			json_object_set_new(object, column->key,
					    cell_json(column, qp_table_cell(table, row, i)));
	}
	return object;
}

json_t *qp_table_json(const struct qp_table *table)
{
	json_t *rows = json_array();
	for (size_t row = 0; row < qp_table_length(table); row++)
		json_array_append_new(rows, qp_table_row_json(table, row));
	return rows;
}
