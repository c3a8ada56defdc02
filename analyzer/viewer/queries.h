/*
 * The page's questions that the index's lanes do not answer. Each asks the code that the command
 * line asks, and returns JSON text, which the caller frees. Any thread may call them.
 */
#pragma once
#include "analyzer/viewer/index.h"

struct qp_query {
	const struct qp_index *index;
	uint64_t begin_ns, end_ns; /* since the epoch; 0: as far as the index goes */
	const char *host;          /* of the call to explain, or NULL */
	int32_t caller_tid; /* of that call, or 0. It is still numbered among all threads' calls. */
	uint64_t length_ns; /* of that call, or 0 */
	int32_t tid;        /* 0: every selected thread */
};

char *qp_query_tables(const struct qp_query *query, bool with_tree, GError **error);
char *qp_query_migrations(const struct qp_query *query, GError **error);
/* `function` is a row's label. With `at_ns` 0, it is about the slowest call. */
char *qp_query_why(const struct qp_query *query, const char *function, uint64_t at_ns,
		   GError **error);
char *qp_query_lines(const struct qp_query *query, const char *function, GError **error);
char *qp_query_source(const struct qp_query *query, const char *function, GError **error);
/* Of the thread `caller_tid`. */
char *qp_query_why_wait(const struct qp_query *query, uint64_t at_ns, GError **error);
/* A period or a deadline of 0 is the one that the trace shows. */
char *qp_query_why_late(const struct qp_query *query, const char *function, uint64_t at_ns,
			uint64_t period_ns, GError **error);
char *qp_query_periods(const struct qp_query *query, const char *function, uint64_t period_ns,
		       uint64_t deadline_ns, GError **error);
char *qp_query_tail(const struct qp_query *query, const char *function, uint64_t slower_than_ns,
		    GError **error);
/* The first rows of the report's view "waits" or "locks". */
char *qp_query_list(const struct qp_query *query, const char *view, GError **error);
/* `thread` and `name` are the summary's numbers. */
char *qp_query_events(const struct qp_query *query, uint64_t thread, uint64_t name, GError **error);
/* Of every thread and name. It reads nothing if there are no marks. */
char *qp_query_first_events(const struct qp_query *query, GError **error);
char *qp_query_findings(const struct qp_query *query, GError **error);
char *qp_query_diff(const struct qp_query *query, const char *old_trace, GError **error);

/* Whether any is running. */
bool qp_queries_are_busy(void);
