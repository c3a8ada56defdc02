/* The trace that the page shows. It is there soon without its short calls, and later with all. */
#pragma once
#include "analyzer/viewer/index.h"
#include <jansson.h>

struct qp_open_trace;

struct qp_open_trace *qp_open_trace_create(const struct qp_reader *reader);
/* Waits for the reading to end. */
void qp_open_trace_destroy(struct qp_open_trace *trace);

/* Returns with the first index. For the trace of the command line, before any other is opened. */
bool qp_open_trace_open_now(struct qp_open_trace *trace, GError **error);
/* Returns at once. The command line's selection does not apply. */
void qp_open_trace_open(struct qp_open_trace *trace, const char *path);

/* Likewise, for what is now where the open trace was. */
void qp_open_trace_reopen(struct qp_open_trace *trace, const struct qp_index *index);

/* The best index so far, which the caller unrefs, or NULL. */
struct qp_index *qp_open_trace_index(struct qp_open_trace *trace, GError **error);
bool qp_open_trace_is_busy(struct qp_open_trace *trace);
/* "phase", "problem", "changed", and two numbers that grow: "trace" and "generation". */
json_t *qp_open_trace_status(struct qp_open_trace *trace);
