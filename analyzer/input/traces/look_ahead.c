#include "analyzer/input/traces/look_ahead.h"

#include "analyzer/input/packed_facts.h"
#include "analyzer/input/traces/merge.h"
#include "common/loops.h"

static bool holds_packed_bytes(const bt_event_class *class)
{
	const char *name = bt_event_class_get_name(class);
	return name &&
	       (g_str_has_prefix(name, "qprof_packed:") || g_str_equal(name, "qprof:records"));
}

static bool may_hold_packed_bytes(const bt_stream *stream)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++)
		if (holds_packed_bytes(bt_stream_class_borrow_event_class_by_index_const(class, i)))
			return true;
	return false;
}

static void look_at(const bt_message *message, struct qp_model *model)
{
	if (bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT)
		return;
	const bt_event *event = bt_message_event_borrow_event_const(message);
	const bt_field *payload = bt_event_borrow_payload_field_const(event);
	if (!payload || !holds_packed_bytes(bt_event_borrow_class_const(event)))
		return;
	const bt_field *data =
		bt_field_structure_borrow_member_field_by_name_const(payload, "data");
	if (data && bt_field_get_class_type(data) == BT_FIELD_CLASS_TYPE_STRING)
		qp_packed_read_definitions(model, bt_field_string_get_value(data),
					   bt_field_string_get_length(data));
}

void qp_look_ahead(const struct qp_trace_source *source, struct qp_model *model)
{
	struct qp_trace_source *again = qp_trace_source_reopen(source);
	if (!again)
		return;
	QP_FOR_EACH(bt_message_iterator, iterator, again->iterators) {
		g_autofree char *reason = NULL;
		struct qp_cursor *cursor = qp_cursor_open(again, iterator, &reason);
		if (!cursor)
			continue;
		if (may_hold_packed_bytes(qp_cursor_stream(cursor)))
			for (; qp_cursor_message(cursor); qp_cursor_step(cursor))
				look_at(qp_cursor_message(cursor), model);
		qp_cursor_close(cursor);
	}
	qp_trace_source_close(again);
}
