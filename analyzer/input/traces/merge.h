/* Merges the streams of one host by time, and carries on past one that is damaged. */
#pragma once
#include <stdatomic.h>

#include "analyzer/input/host.h"
#include "analyzer/input/traces/source.h"

struct qp_cursor;

/* Reads ahead to the stream's first message. NULL, and a `reason` to free, if there is none. */
struct qp_cursor *qp_cursor_open(struct qp_trace_source *source, bt_message_iterator *iterator,
				 char **reason);
void qp_cursor_close(struct qp_cursor *cursor);
const bt_stream *qp_cursor_stream(const struct qp_cursor *cursor);
/* NULL at the stream's end, and at damage. */
const bt_message *qp_cursor_message(const struct qp_cursor *cursor);
void qp_cursor_step(struct qp_cursor *cursor);

/* Feeds the host, and keeps `position_ns` near the time from the origin that it has reached. */
void qp_merge(GPtrArray *cursors, struct qp_host *host, _Atomic int64_t *position_ns);
