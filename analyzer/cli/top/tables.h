/* A snapshot's functions and threads as lines of text, for the screen and for batch output. */
#pragma once
#include "analyzer/live/snapshot.h"
#include "common/error.h"

/* The columns; from QP_TOP_CALLS on they can be sorted by. */
enum qp_top_field {
	QP_TOP_PID,
	QP_TOP_TID,
	QP_TOP_STATE,
	QP_TOP_CALLS,
	QP_TOP_RUNNING,
	QP_TOP_READY,
	QP_TOP_BLOCKED,
	QP_TOP_UNKNOWN,
	QP_TOP_TOTAL,
	QP_TOP_MEAN,
	QP_TOP_MAX,
	QP_TOP_SWITCHES,
	QP_TOP_MIGRATIONS,
	QP_TOP_NAME,
};

struct qp_top_view {
	enum qp_top_field sort;
	bool sums;      /* since the start, not for each second */
	bool inclusive; /* a function's states include its callees' */
	bool full_names;
};

bool qp_top_parse_sort(const char *name, enum qp_top_field *field, GError **error);
/* Says what the figures are. The caller frees it. */
char *qp_top_legend(const struct qp_top_view *view);

struct qp_top_table;

/* Borrows the snapshot. Columns that do not fit the width are left out; 0 is no limit. */
struct qp_top_table *qp_top_table_create(const struct qp_snapshot *snapshot, bool of_threads,
					 const struct qp_top_view *view, unsigned width);
void qp_top_table_destroy(struct qp_top_table *table);
typedef struct qp_top_table qp_top_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_top_table, qp_top_table_destroy)

unsigned qp_top_table_length(const struct qp_top_table *table);
/* The titles, then up to `count` rows. Free it with g_strfreev(). */
char **qp_top_table_lines(const struct qp_top_table *table, unsigned first, unsigned count);
/* The nearest column to the left (-1) or right (1) of the sorted one that can be sorted by. */
enum qp_top_field qp_top_table_next_sort(const struct qp_top_table *table, int step);
