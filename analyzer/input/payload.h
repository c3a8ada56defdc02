/* Reads the fields of events that qprof does not know beforehand. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "analyzer/model/tags.h"

/* False for the length that LTTng puts before a sequence. */
bool qp_payload_is_users_field(const char *name);

/* Its numbers, texts and arrays of numbers. The caller frees them. */
struct qp_tags *qp_payload_tags(const bt_event *event);

/* Of the payload, or else of a context. NULL if there is none. */
const bt_field *qp_payload_borrow_field(const bt_event *event, const char *name);
/* A number that is the same for equal values: an integer's own, or else a hash. */
uint64_t qp_payload_key(const bt_field *field);
