/* A table's rows as JSON objects, with a member for each column that has a key. */
#pragma once
#include "analyzer/reports/json.h"
#include "analyzer/reports/table.h"

/* An array, in which a blank cell is null. Returns a new reference. */
json_t *qp_table_json(const struct qp_table *table);
