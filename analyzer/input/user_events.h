/*
 * Turns the program's own tracepoints into records. Those that a --span names begin and end calls,
 * whatever else they mean. Any other user-space event that no dialect knows is a mark.
 */
#pragma once
#include "analyzer/input/dialect.h"

/* The rules of dialects. Those of --span follow. */
enum {
	QP_RULE_ROS2_CALLBACK = 1,
	QP_FIRST_SPAN_RULE
};

struct qp_user_events;

struct qp_user_events *qp_user_events_create(struct qp_model *model);
void qp_user_events_finish(const struct qp_user_events *events);
void qp_user_events_destroy(struct qp_user_events *events);

bool qp_user_events_may_be_mark(const struct qp_event_layout *layout, const bt_stream *stream);
void qp_user_events_add_mark(struct qp_user_events *events, const struct qp_event *event);
/* Returns whether any --span names the event. */
bool qp_user_events_add_spans(const struct qp_user_events *events, const struct qp_event *event);

/* For dialects. Like qp_event_thread_record(), and the user is told if no thread can be found. */
struct qp_record qp_user_events_record(const struct qp_event *event, enum qp_record_kind kind);
/* The event's fields become its tags. */
void qp_user_events_add(const struct qp_event *event, struct qp_user_event meaning);
