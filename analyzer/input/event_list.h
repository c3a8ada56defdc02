/* The kinds of event that one host's trace has, against which each --span is checked. */
#pragma once
#include "analyzer/input/event.h"
#include "common/error.h"

struct qp_event_list;

struct qp_event_list *qp_event_list_create(void);
void qp_event_list_destroy(struct qp_event_list *list);

/* Adds those that the stream can hold. */
void qp_event_list_declare(struct qp_event_list *list, const bt_stream *stream);
void qp_event_list_count(struct qp_event_list *list, const struct qp_event_layout *layout);

/*
 * Fails if one of the spans, which may be NULL, is wrong or fits no host. The error lists the
 * events. Where the reading ended early, it is enough that the trace can hold a span's events.
 */
bool qp_event_lists_check_spans(const GPtrArray *lists, char **spans, bool was_read_whole,
				GError **error);
