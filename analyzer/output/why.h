/* The answer of `qprof why`, as text, CSV or JSON. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/why.h"

/* All but "schema". Returns a new reference. */
json_t *qp_why_json(const struct qp_why *why);
/* `limit` is of causes and of the links below one wait; 0 shows even the smallest. */
void qp_why_print_text(const struct qp_why *why, size_t limit, FILE *out);
void qp_why_print_csv(const struct qp_why *why, FILE *out);
