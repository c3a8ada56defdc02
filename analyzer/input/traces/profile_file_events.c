#include "analyzer/input/traces/profile_file_events.h"

#include "common/duration.h"

#define MAX_FIELDS 13

enum field_type {
	SIGNED,
	UNSIGNED,
	TEXT
};

/* An event class's id is the kind of item. */
static const struct {
	const char *name;
	struct {
		const char *name;
		enum field_type type;
	} fields[MAX_FIELDS];
} classes[] = {
	[QP_PROFILE_ITEM_BATCH] = { "qprof_packed:batch",
				    { { "version", UNSIGNED },
				      { "pid", SIGNED },
				      { "tid", SIGNED },
				      { "pid_ns", UNSIGNED },
				      { "name", TEXT },
				      { "cpu", SIGNED },
				      { "time", UNSIGNED },
				      { "stream_key", UNSIGNED },
				      { "position", UNSIGNED },
				      { "size", UNSIGNED },
				      { "flags", UNSIGNED },
				      { "checksum", UNSIGNED },
				      { "data", TEXT } } },
	[QP_PROFILE_ITEM_PROCESS] = { "qprof_packed:process",
				      { { "pid", SIGNED },
					{ "pid_ns", UNSIGNED },
					{ "time", UNSIGNED },
					{ "state", UNSIGNED },
					{ "lost_events", UNSIGNED },
					{ "status", SIGNED } } },
	[QP_PROFILE_ITEM_DAMAGE] = { "qprof_packed:damage", { { "text", TEXT } } },
	[QP_PROFILE_ITEM_DEFINITIONS] = { "qprof_packed:definitions",
					  { { "version", UNSIGNED },
					    { "checksum", UNSIGNED },
					    { "data", TEXT } } },
};

static bt_field_class *create_field_class(bt_trace_class *trace, enum field_type type)
{
	if (type == TEXT)
		return bt_field_class_string_create(trace);
	return type == SIGNED ? bt_field_class_integer_signed_create(trace)
			      : bt_field_class_integer_unsigned_create(trace);
}

static void add_event_class(bt_trace_class *trace, bt_stream_class *stream, size_t kind)
{
	bt_field_class *payload = bt_field_class_structure_create(trace);
	for (size_t i = 0; i < MAX_FIELDS && classes[kind].fields[i].name; i++) {
		bt_field_class *field = create_field_class(trace, classes[kind].fields[i].type);
		bt_field_class_structure_append_member(payload, classes[kind].fields[i].name,
						       field);
		bt_field_class_put_ref(field);
	}
	bt_event_class *event = bt_event_class_create(stream);
	bt_event_class_set_name(event, classes[kind].name);
	bt_event_class_set_payload_field_class(event, payload);
	bt_field_class_put_ref(payload);
	bt_event_class_put_ref(event);
}

static void set_clock(bt_self_component *component, bt_stream_class *stream, uint64_t epoch_ns)
{
	bt_clock_class *clock = bt_clock_class_create(component);
	bt_clock_class_set_name(clock, "monotonic");
	bt_clock_class_set_offset(clock, (int64_t)(epoch_ns / QP_SECOND), epoch_ns % QP_SECOND);
	bt_stream_class_set_default_clock_class(stream, clock);
	bt_clock_class_put_ref(clock);
}

bt_stream *qp_profile_file_create_stream(bt_self_component *component, const char *path,
					 const struct qp_file_header *header)
{
	bt_trace_class *trace_class = bt_trace_class_create(component);
	bt_stream_class *stream_class = bt_stream_class_create(trace_class);
	set_clock(component, stream_class, header->epoch_ns);
	/* Stored by sink.ctf.fs, a stream with no timed packet makes babeltrace2 2.1 abort. */
	bt_stream_class_set_supports_packets(stream_class, BT_TRUE, BT_TRUE, BT_TRUE);
	for (size_t kind = 0; kind < G_N_ELEMENTS(classes); kind++)
		add_event_class(trace_class, stream_class, kind);

	/* As a session of `qprof record` is, each file is a recording by itself. */
	g_autofree char *recording = g_strconcat("qprof-file ", path, NULL);
	g_autofree char *host = g_utf8_make_valid(header->host, -1);
	bt_trace *trace = bt_trace_create(trace_class);
	bt_trace_set_environment_entry_string(trace, "hostname", host);
	bt_trace_set_environment_entry_string(trace, "trace_name", recording);
	bt_stream *stream = bt_stream_create(stream_class, trace);
	bt_trace_put_ref(trace);
	bt_stream_class_put_ref(stream_class);
	bt_trace_class_put_ref(trace_class);
	return stream;
}

union value {
	int64_t integer;
	uint64_t natural;
	const char *text;
};

static void fill(bt_field *payload, size_t kind, const union value *values)
{
	for (size_t i = 0; i < MAX_FIELDS && classes[kind].fields[i].name; i++) {
		bt_field *field = bt_field_structure_borrow_member_field_by_index(payload, i);
		if (classes[kind].fields[i].type == TEXT)
			bt_field_string_set_value(field, values[i].text);
		else if (classes[kind].fields[i].type == SIGNED)
			bt_field_integer_signed_set_value(field, values[i].integer);
		else
			bt_field_integer_unsigned_set_value(field, values[i].natural);
	}
}

static void fill_batch(bt_field *payload, const struct qp_profile_item *item)
{
	const struct qp_batch_header *header = &item->header;
	const union value values[MAX_FIELDS] = {
		{ QP_PACKED_VERSION },
		{ header->pid },
		{ header->tid },
		{ .natural = header->pid_ns },
		{ .text = header->name },
		{ header->cpu },
		{ .natural = header->time_ns },
		{ .natural = header->stream },
		{ .natural = header->position },
		{ .natural = item->size },
		{ header->flags },
		{ qp_batch_checksum(header, item->text, item->size) },
		{ .text = item->text },
	};
	fill(payload, item->kind, values);
}

static void fill_process(bt_field *payload, const struct qp_profile_item *item)
{
	const struct qp_process_block *process = &item->process;
	const union value values[MAX_FIELDS] = {
		{ process->pid },
		{ .natural = process->pid_ns },
		{ .natural = process->time_ns },
		{ process->state },
		{ .natural = process->lost_events },
		{ process->status },
	};
	fill(payload, item->kind, values);
}

static void fill_definitions(bt_field *payload, const struct qp_profile_item *item)
{
	const union value values[MAX_FIELDS] = {
		{ QP_PACKED_VERSION },
		{ qp_packed_checksum(item->text, item->size, 0) },
		{ .text = item->text },
	};
	fill(payload, item->kind, values);
}

bt_message *qp_profile_file_create_message(bt_self_message_iterator *iterator,
					   const bt_packet *packet,
					   const struct qp_profile_item *item)
{
	const bt_event_class *class = bt_stream_class_borrow_event_class_by_index_const(
		bt_stream_borrow_class_const(bt_packet_borrow_stream_const(packet)), item->kind);
	bt_message *message = bt_message_event_create_with_packet_and_default_clock_snapshot(
		iterator, class, packet, item->time_ns);
	if (!message)
		return NULL;
	bt_field *payload = bt_event_borrow_payload_field(bt_message_event_borrow_event(message));
	if (item->kind == QP_PROFILE_ITEM_BATCH)
		fill_batch(payload, item);
	else if (item->kind == QP_PROFILE_ITEM_PROCESS)
		fill_process(payload, item);
	else if (item->kind == QP_PROFILE_ITEM_DEFINITIONS)
		fill_definitions(payload, item);
	else
		fill(payload, item->kind, (union value[MAX_FIELDS]){ { .text = item->text } });
	return message;
}
