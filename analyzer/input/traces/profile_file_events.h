/* The trace of a QPROF_FILE: one stream, with the events that the recorder would have made. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "analyzer/input/profile_file.h"

/* Returns a new reference. */
bt_stream *qp_profile_file_create_stream(bt_self_component *component, const char *path,
					 const struct qp_file_header *header);
bt_message *qp_profile_file_create_message(bt_self_message_iterator *iterator,
					   const bt_packet *packet,
					   const struct qp_profile_item *item);
