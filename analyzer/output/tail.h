/* The explanation of many calls, as text, CSV or JSON. docs/why.md has the keys. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/tail.h"

/* All but "schema". Returns a new reference. */
json_t *qp_tail_json(const struct qp_tail *tail);
/* `limit` is as for one call. */
void qp_tail_print_text(const struct qp_tail *tail, size_t limit, FILE *out);
void qp_tail_print_csv(const struct qp_tail *tail, FILE *out);
