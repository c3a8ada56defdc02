/* What any kind of babeltrace2 message says of its stream and its time. */
#pragma once
#include <babeltrace2/babeltrace.h>
#include <stdbool.h>

/* NULL for a message of inactivity. */
const bt_stream *qp_message_stream(const bt_message *message);
/* When it begins, from its clock's origin. False if it has no time. */
bool qp_message_time(const bt_message *message, int64_t *ns);
/* When a range of discarded events or packets ends. */
bool qp_message_end_time(const bt_message *message, int64_t *ns);
