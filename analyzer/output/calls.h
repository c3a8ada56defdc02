/* The answer of `qprof calls`, as text, CSV or JSON. docs/calls.md has the keys. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/call_causes.h"

void qp_calls_print(const struct qp_call_causes *calls, enum qp_format format, FILE *out);

/* One of the set's slow calls, with its cause. Returns a new reference. */
json_t *qp_listed_call_json(const struct qp_call_causes *calls, guint index);
/* Adds the sentences on the calls that the choice had to pass over. */
void qp_note_calls_passed_over(GPtrArray *notes, const struct qp_call_set *set);
