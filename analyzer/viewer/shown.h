/* The trace that the page shows. It is there soon as a hurried index, and later as a full one. */
#pragma once
#include "analyzer/viewer/index/index.h"
#include <jansson.h>

struct qp_shown;

struct qp_shown *qp_shown_create(const struct qp_reader *reader);
/* Waits for the reading to end. */
void qp_shown_destroy(struct qp_shown *shown);

/* Returns with the first index. For the trace of the command line, before any other is opened. */
bool qp_shown_open_now(struct qp_shown *shown, GError **error);
/* Returns at once. The command line's selection does not apply. */
void qp_shown_open(struct qp_shown *shown, const char *path);

/* Likewise, for what is now where the shown trace was. */
void qp_shown_reopen(struct qp_shown *shown, const struct qp_index *index);

/* The best index so far, which the caller unrefs, or NULL. */
struct qp_index *qp_shown_index(struct qp_shown *shown, GError **error);
bool qp_shown_is_busy(struct qp_shown *shown);
/* "phase", "problem", "changed", and two numbers that grow: "trace" and "generation". */
json_t *qp_shown_status(struct qp_shown *shown);
