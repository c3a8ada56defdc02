/* The figures of a group of calls as table cells and as JSON, the same in every view. */
#pragma once
#include "analyzer/output/json.h"
#include "analyzer/output/table.h"
#include "analyzer/query/call_sums.h"

#define QP_CALL_SUMS_COLUMNS                                                                       \
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },                                          \
		{ "incomplete", "Incompl", QP_COLUMN_COUNT, QP_IF_ANY },                           \
		{ "total_ns", "Total", QP_COLUMN_DURATION, QP_ALWAYS },                            \
		{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS }, QP_STATE_COLUMNS,            \
	{                                                                                          \
		"migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS                                   \
	}

/* The label for text, with the mark of an estimate if it needs one. The caller frees it. */
char *qp_call_sums_label(const struct qp_call_sums *sums, const char *label);
void qp_table_add_call_sums(struct qp_table *table, const struct qp_call_sums *sums);
/* An object with "name" and the figures. */
json_t *qp_json_call_sums(const char *name, const struct qp_call_sums *sums);
