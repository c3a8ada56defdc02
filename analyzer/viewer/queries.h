/*
 * Questions that need another pass over the trace. Each runs the qprof command that answers it, so
 * the page shows what the command line would, and a long pass holds up nothing and leaves nothing.
 * Each returns JSON text, which the caller frees.
 */
#pragma once
#include "analyzer/viewer/index/index.h"

struct qp_query {
	const struct qp_reader *reader; /* for where the symbols are */
	const struct qp_index *index;
	uint64_t begin_ns, end_ns; /* since the epoch; 0: as far as the index goes */
	const char *host;          /* of the call to explain, or NULL */
	int32_t tid;               /* 0: every selected thread */
};

/* `kind` is "flat", "tree" or "migrations". */
char *qp_query_tables(const struct qp_query *query, const char *kind, GError **error);
/* `function` is a row's label. With `at_ns` 0, it is about the slowest call. */
char *qp_query_why(const struct qp_query *query, const char *function, uint64_t at_ns,
		   GError **error);
char *qp_query_lines(const struct qp_query *query, const char *function, GError **error);
char *qp_query_diff(const struct qp_query *query, const char *old_trace, GError **error);

/* Whether any is running. */
bool qp_queries_are_busy(void);
