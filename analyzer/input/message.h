/* What any kind of babeltrace2 message says of its stream and its time. */
#pragma once
#include <babeltrace2/babeltrace.h>
#include <stdbool.h>

/* NULL for a message of inactivity. */
const bt_stream *qp_message_stream(const bt_message *message);
/* The same for clocks that share their raw values, and NULL if there is none. The caller frees it.
 */
char *qp_clock_identity(const bt_clock_class *clock);

/* An entry of its trace's environment, or "". */
const char *qp_stream_environment(const bt_stream *stream, const char *name);

/* When it begins, from its clock's origin. False if it has no time. */
bool qp_message_time(const bt_message *message, int64_t *ns);
/* When a range of discarded events or packets ends. */
bool qp_message_end_time(const bt_message *message, int64_t *ns);
