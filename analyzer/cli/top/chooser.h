/* Finds the process that the user means, and asks if several could be it. */
#pragma once
#include "analyzer/live/capture.h"

/*
 * `name` may be NULL, for any process. Sets `*process` to a PID or name that the caller frees,
 * or to NULL if the user chose none.
 */
bool qp_choose_process(const char *name, const struct qp_capture_request *request, bool may_ask,
		       char **process, GError **error);
