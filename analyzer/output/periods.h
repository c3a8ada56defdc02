/* The answer of `qprof periods`, as text, CSV or JSON. docs/periods.md has the keys. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/periods.h"

/* `limit` is of the cycles that text lists; 0 lists all. */
void qp_periods_print(const struct qp_periods *periods, enum qp_format format, size_t limit,
		      FILE *out);

/* All but "schema" and the list "late", and one element of that. Both return a new reference. */
json_t *qp_periods_summary_json(const struct qp_periods *periods);
json_t *qp_cycle_json(const struct qp_periods *periods, const struct qp_cycle *cycle);
