/* Rows of figures, as text that fits a terminal or as CSV. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "analyzer/model/times.h"
#include "analyzer/output/printing.h"
#include "common/output_format.h"

bool qp_format_parse(const char *name, enum qp_format *format, GError **error);

enum qp_column_kind {
	QP_COLUMN_TEXT,
	QP_COLUMN_COUNT,
	QP_COLUMN_ID,       /* sorts upwards, like text; the other numbers sort downwards */
	QP_COLUMN_DURATION, /* nanoseconds, which may be negative */
	QP_COLUMN_PERMILLE, /* shown as a percentage */
};

/* These may be combined. */
enum qp_column_layout {
	QP_ALWAYS = 0,
	QP_IF_ANY = 1,       /* text leaves it out if it is zero or empty throughout */
	QP_IF_ROOM = 2,      /* the same, but only from a table that is too wide */
	QP_BEGINS_BLOCK = 4, /* where a table that is too wide had best be split */
	QP_SENTENCES = 8,    /* as the last column it is folded, and never cut */
};

/* Put the widest text last: in a narrow terminal that column is shortened, and repeated. */
struct qp_column {
	const char *key;   /* for CSV and --sort; NULL: in text only */
	const char *title; /* for text; NULL: in CSV only */
	enum qp_column_kind kind;
	unsigned layout; /* of enum qp_column_layout */
};

struct qp_table;

/* The columns end with one that has neither key nor title, and must outlive the table. */
struct qp_table *qp_table_create(const struct qp_column *columns);
void qp_table_destroy(struct qp_table *table);
typedef struct qp_table qp_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_table, qp_table_destroy)

/* Begins a row; its cells follow, one for each column. */
void qp_table_add_row(struct qp_table *table, const void *subject);
void qp_table_add_text(struct qp_table *table, const char *text); /* any bytes, or NULL */
/* For the last column. The details are empty or begin with a space, and are cut first. */
void qp_table_add_name(struct qp_table *table, const char *name, const char *details);
void qp_table_add_number(struct qp_table *table, int64_t number);
void qp_table_add_blank(struct qp_table *table);
void qp_table_add_states(struct qp_table *table, const struct qp_times *times); /* four cells */

#define QP_STATE_COLUMNS                                                                           \
	{ "running_ns", "Running", QP_COLUMN_DURATION, QP_IF_ROOM },                               \
		{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_IF_ROOM },                           \
		{ "blocked_ns", "Blocked", QP_COLUMN_DURATION, QP_IF_ROOM },                       \
	{                                                                                          \
		"unknown_ns", "Unknown", QP_COLUMN_DURATION, QP_IF_ANY                             \
	}

/* A key may be named without its "_ns". The error lists the keys. */
bool qp_columns_check_key(const struct qp_column *columns, const char *key, GError **error);
/* Stable. An unknown key changes nothing. */
void qp_table_sort(struct qp_table *table, const char *key);

size_t qp_table_length(const struct qp_table *table);
const void *qp_table_subject(const struct qp_table *table, size_t row);

/* Text has at most `limit` rows, if that is not 0, and says how many it left out. CSV has all. */
void qp_table_print(const struct qp_table *table, enum qp_format format, size_t limit, FILE *out);
/* The titles and then each row, in one block, for a screen. Free it with g_strfreev(). */
char **qp_table_lines(const struct qp_table *table, unsigned width);
/* Between the rows of a long list: CSV prints those so far and forgets them, when they are many. */
void qp_table_drain(struct qp_table *table, enum qp_format format, FILE *out);
