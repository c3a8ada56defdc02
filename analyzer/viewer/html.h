/* The page as one file, with the answers that it would get from a server. */
#pragma once
#include "analyzer/viewer/queries.h"

#define QP_HTML_DEFAULT_CALLS 200000

/* Of more than `max_calls`, it keeps the longest. */
bool qp_viewer_write_html(const struct qp_reader *reader, const char *path, uint64_t max_calls,
			  GError **error);
