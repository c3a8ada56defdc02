/* The inside of a table, shared with its printers. */
#pragma once
#include "analyzer/output/table.h"

/* A table of 100,000 functions has millions of these, so it is kept small. */
struct qp_cell {
	union {
		const char *text;
		int64_t number; /* A blank cell has 0. */
	};
	bool is_text, blank;
	uint32_t details_size; /* how many bytes at the text's end are no part of the name */
};

struct qp_table_row {
	const void *subject;
	guint first_cell;
};

struct qp_table {
	const struct qp_column *columns;
	unsigned column_count;
	GArray *rows, *cells;
	GStringChunk *texts;
	bool has_printed_header;
};

static inline const struct qp_cell *qp_table_cell(const struct qp_table *table, size_t row,
						  unsigned column)
{
	guint first = g_array_index(table->rows, struct qp_table_row, row).first_cell;
	return &g_array_index(table->cells, struct qp_cell, first + column);
}

void qp_table_print_text(const struct qp_table *table, size_t limit, FILE *out);
