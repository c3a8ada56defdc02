#include "analyzer/input/message.h"

#include <glib.h>

char *qp_clock_identity(const bt_clock_class *clock)
{
#if QP_BT_NEWEST_MIP > 0
	if (bt_clock_class_get_graph_mip_version(clock) > 0)
		return g_strdup(bt_clock_class_get_uid(clock));
#endif
	bt_uuid uuid = bt_clock_class_get_uuid(clock);
	return uuid ? g_base64_encode(uuid, 16) : NULL;
}

const bt_stream *qp_message_stream(const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return bt_event_borrow_stream_const(bt_message_event_borrow_event_const(message));
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		return bt_message_stream_beginning_borrow_stream_const(message);
	case BT_MESSAGE_TYPE_STREAM_END:
		return bt_message_stream_end_borrow_stream_const(message);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return bt_packet_borrow_stream_const(
			bt_message_packet_beginning_borrow_packet_const(message));
	case BT_MESSAGE_TYPE_PACKET_END:
		return bt_packet_borrow_stream_const(
			bt_message_packet_end_borrow_packet_const(message));
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return bt_message_discarded_events_borrow_stream_const(message);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return bt_message_discarded_packets_borrow_stream_const(message);
	default:
		return NULL;
	}
}

const char *qp_stream_environment(const bt_stream *stream, const char *name)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(
		bt_stream_borrow_trace_const(stream), name);
	return value && bt_value_is_string(value) ? bt_value_string_get(value) : "";
}

static bool has_clock(const bt_message *message)
{
	const bt_stream *stream = qp_message_stream(message);
	if (!stream)
		return true;
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return bt_stream_class_borrow_default_clock_class_const(class);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return bt_stream_class_packets_have_beginning_default_clock_snapshot(class);
	case BT_MESSAGE_TYPE_PACKET_END:
		return bt_stream_class_packets_have_end_default_clock_snapshot(class);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return bt_stream_class_discarded_events_have_default_clock_snapshots(class);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return bt_stream_class_discarded_packets_have_default_clock_snapshots(class);
	default:
		return false;
	}
}

static const bt_clock_snapshot *borrow_beginning(const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return bt_message_event_borrow_default_clock_snapshot_const(message);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
	case BT_MESSAGE_TYPE_PACKET_END:
		return bt_message_packet_end_borrow_default_clock_snapshot_const(message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
			message);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
			message);
	default:
		return bt_message_message_iterator_inactivity_borrow_clock_snapshot_const(message);
	}
}

static bool read_snapshot(const bt_clock_snapshot *snapshot, int64_t *ns)
{
	if (bt_clock_snapshot_get_ns_from_origin(snapshot, ns) ==
	    BT_CLOCK_SNAPSHOT_GET_NS_FROM_ORIGIN_STATUS_OK)
		return true;
	bt_current_thread_clear_error();
	return false;
}

bool qp_message_time(const bt_message *message, int64_t *ns)
{
	return has_clock(message) && read_snapshot(borrow_beginning(message), ns);
}

bool qp_message_end_time(const bt_message *message, int64_t *ns)
{
	if (!has_clock(message))
		return false;
	if (bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
		return read_snapshot(
			bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
				message),
			ns);
	return read_snapshot(
		bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(message), ns);
}
