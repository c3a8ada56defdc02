/* The lines at which one function was blocked, from the backtraces that are taken at switches. */
#pragma once
#include "analyzer/store/store.h"

struct qp_wait_line {
	const char *file; /* NULL without debug information: the line is then one instruction */
	uint32_t line;
	uint64_t offset;
	uint64_t ns, count, max_ns, max_begin_ns;
	int32_t tid; /* of the longest wait */
};

/*
 * Of struct qp_wait_line, by file and line; the caller unrefs it. It reads the selection again,
 * unless the trace has no such backtraces.
 */
GArray *qp_wait_lines_find(const struct qp_store *store, const struct qp_selection *selection,
			   const struct qp_function *function, GError **error);
