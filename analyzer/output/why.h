/* The answer of `qprof why`, as text, CSV or JSON. */
#pragma once
#include "analyzer/output/view.h"
#include "analyzer/query/why.h"

/* All but "schema". Returns a new reference. */
json_t *qp_why_json(const struct qp_why *why);
/* `limit` is of causes and of the links below one wait; 0 shows even the smallest. */
void qp_why_print_text(const struct qp_why *why, size_t limit, FILE *out);
void qp_why_print_csv(const struct qp_why *why, FILE *out);

/* The parts of it that other answers share. */

/* Of a stack. An answer has thousands of stacks, and is whole in memory. */
#define QP_MAX_CAUSE_NAMES 256

/* The `call` object. It has no "number" or "host" for 0 and NULL. Returns a new reference. */
json_t *qp_call_json(const struct qp_stored_call *call, const struct qp_tags *tags, uint64_t number,
		     const struct qp_facts *host);
json_t *qp_cause_json(const struct qp_profile *profile, const struct qp_cause *cause);

/* The last columns of a table of causes, which qp_table_add_cause() fills. */
// clang-format off
#define QP_CAUSE_COLUMNS \
	{ "kind", NULL, QP_COLUMN_TEXT, QP_ALWAYS }, \
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS }, \
	{ "tid", NULL, QP_COLUMN_ID, QP_ALWAYS }, \
	{ "thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS }, \
	{ "stack", NULL, QP_COLUMN_TEXT, QP_ALWAYS }, \
	{ "priority_inversion", NULL, QP_COLUMN_COUNT, QP_ALWAYS }, \
	{ "text", "Cause", QP_COLUMN_TEXT, QP_SENTENCES }
// clang-format on
void qp_table_add_cause(struct qp_table *table, struct qp_symbolizer *symbolizer,
			const struct qp_cause *cause);

/* After an empty line. */
void qp_why_print_chain(const struct qp_why *why, size_t limit, FILE *out);
