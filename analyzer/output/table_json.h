/* A table's rows as JSON objects, with a member for each column that has a key. */
#pragma once
#include "analyzer/output/json.h"
#include "analyzer/output/table.h"

/* A blank cell is null. Both return a new reference. */
json_t *qp_table_row_json(const struct qp_table *table, size_t row);
json_t *qp_table_json(const struct qp_table *table);
