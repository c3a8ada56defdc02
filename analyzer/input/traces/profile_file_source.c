#include "analyzer/input/traces/profile_file_source.h"

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/profile_file_events.h"

struct source {
	struct qp_profile_file *file;
	bt_stream *stream;
	bt_packet *packet; /* the only one */
};

struct iterator {
	const struct source *source;
	size_t sent; /* messages: two beginnings, each item, and two ends */
};

static const char *path_in(const bt_value *parameters)
{
	const bt_value *inputs = qp_bt_entry(parameters, "inputs");
	const bt_value *path = NULL;
	if (inputs && bt_value_is_array(inputs) && bt_value_array_get_length(inputs) == 1)
		path = bt_value_array_borrow_element_by_index_const(inputs, 0);
	return path && bt_value_is_string(path) ? bt_value_string_get(path) : NULL;
}

bt_component_class_initialize_method_status qp_profile_file_source_initialize(
	bt_self_component_source *self,
	bt_self_component_source_configuration *configuration G_GNUC_UNUSED,
	const bt_value *parameters, void *data G_GNUC_UNUSED)
{
	bt_self_component *component = bt_self_component_source_as_self_component(self);
	g_autoptr(GError) error = NULL;
	const char *path = path_in(parameters);
	if (!path)
		qp_fail_usage(&error,
			      "give one file, as in --params='inputs=[\"program.ptrace\"]'");
	struct qp_profile_file *file = path ? qp_profile_file_open(path, &error) : NULL;
	if (!file) {
		BT_CURRENT_THREAD_ERROR_APPEND_CAUSE_FROM_COMPONENT(component, "%s",
								    error->message);
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	struct source *source = g_new(struct source, 1);
	bt_stream *stream =
		qp_profile_file_create_stream(component, path, qp_profile_file_header(file));
	*source = (struct source){ file, stream, bt_packet_create(stream) };
	bt_self_component_set_data(component, source);
	bt_self_component_source_add_output_port(self, "out", NULL, NULL);
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

void qp_profile_file_source_finalize(bt_self_component_source *self)
{
	struct source *source =
		bt_self_component_get_data(bt_self_component_source_as_self_component(self));
	bt_packet_put_ref(source->packet);
	bt_stream_put_ref(source->stream);
	qp_profile_file_close(source->file);
	g_free(source);
}

bt_message_iterator_class_initialize_method_status qp_profile_file_source_initialize_iterator(
	bt_self_message_iterator *self,
	bt_self_message_iterator_configuration *configuration G_GNUC_UNUSED,
	bt_self_component_port_output *port G_GNUC_UNUSED)
{
	struct iterator *iterator = g_new0(struct iterator, 1);
	iterator->source =
		bt_self_component_get_data(bt_self_message_iterator_borrow_component(self));
	bt_self_message_iterator_set_data(self, iterator);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

void qp_profile_file_source_finalize_iterator(bt_self_message_iterator *self)
{
	g_free(bt_self_message_iterator_get_data(self));
}

bt_message_iterator_class_seek_beginning_method_status
qp_profile_file_source_seek_beginning(bt_self_message_iterator *self)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	iterator->sent = 0;
	return BT_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHOD_STATUS_OK;
}

static bt_message *message_at(bt_self_message_iterator *self, const struct source *source,
			      size_t index)
{
	size_t items = qp_profile_file_count(source->file);
	if (index == 0)
		return bt_message_stream_beginning_create(self, source->stream);
	if (index == items + 3)
		return bt_message_stream_end_create(self, source->stream);
	/* The packet's edges have the times of its first and last item. */
	struct qp_profile_item item = { 0 };
	if (items)
		item = qp_profile_file_read(source->file, CLAMP(index, 2, items + 1) - 2);
	if (index == 1)
		return bt_message_packet_beginning_create_with_default_clock_snapshot(
			self, source->packet, item.time_ns);
	if (index == items + 2)
		return bt_message_packet_end_create_with_default_clock_snapshot(
			self, source->packet, item.time_ns);
	return qp_profile_file_create_message(self, source->packet, &item);
}

/* One message at a time: each can hold a quarter of a megabyte. */
bt_message_iterator_class_next_method_status
qp_profile_file_source_next(bt_self_message_iterator *self, bt_message_array_const messages,
			    uint64_t capacity G_GNUC_UNUSED, uint64_t *count)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	if (iterator->sent == qp_profile_file_count(iterator->source->file) + 4)
		return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
	messages[0] = message_at(self, iterator->source, iterator->sent++);
	*count = 1;
	return messages[0] ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK
			   : BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_MEMORY_ERROR;
}

static gpointer create_class(gpointer unused G_GNUC_UNUSED)
{
	bt_message_iterator_class *iterator =
		bt_message_iterator_class_create(qp_profile_file_source_next);
	bt_message_iterator_class_set_initialize_method(iterator,
							qp_profile_file_source_initialize_iterator);
	bt_message_iterator_class_set_finalize_method(iterator,
						      qp_profile_file_source_finalize_iterator);
	bt_component_class_source *class = bt_component_class_source_create("ptrace", iterator);
	bt_component_class_source_set_initialize_method(class, qp_profile_file_source_initialize);
	bt_component_class_source_set_finalize_method(class, qp_profile_file_source_finalize);
	bt_message_iterator_class_put_ref(iterator);
	return class;
}

const bt_component_class_source *qp_profile_file_source_borrow_class(void)
{
	static GOnce once = G_ONCE_INIT;
	return g_once(&once, create_class, NULL);
}
