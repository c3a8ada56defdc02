/* source.qprof.ptrace: reads a file that a program wrote with QPROF_FILE set. */
#include "analyzer/traces/babeltrace.h"
#include "plugins/plugin.h"
#include "plugins/ptrace/events.h"

struct source {
	struct qp_ptrace_file *file;
	bt_stream *stream;
	bt_packet *packet; /* the only one */
};

struct iterator {
	const struct source *source;
	size_t sent; /* messages: two beginnings, each item, and two ends */
};

static const char *text_in(const bt_value *value)
{
	return value && bt_value_is_string(value) ? bt_value_string_get(value) : NULL;
}

static const char *path_in(const bt_value *parameters, GError **error)
{
	const bt_value *inputs = qp_bt_entry(parameters, "inputs");
	const char *path = NULL;
	if (inputs && bt_value_is_array(inputs) && bt_value_array_get_length(inputs) == 1)
		path = text_in(bt_value_array_borrow_element_by_index_const(inputs, 0));
	if (!path)
		qp_fail_usage(error, "give one file, as in --params='inputs=[\"program.ptrace\"]'");
	return path;
}

static bt_component_class_initialize_method_status
initialize(bt_self_component_source *self,
	   bt_self_component_source_configuration *configuration G_GNUC_UNUSED,
	   const bt_value *parameters, void *data G_GNUC_UNUSED)
{
	bt_self_component *component = bt_self_component_source_as_self_component(self);
	g_autoptr(GError) error = NULL;
	const char *path = path_in(parameters, &error);
	struct qp_ptrace_file *file = path ? qp_ptrace_file_open(path, &error) : NULL;
	if (!file) {
		qp_plugin_report(component, error);
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	struct source *source = g_new(struct source, 1);
	bt_stream *stream = qp_ptrace_create_stream(component, path, qp_ptrace_file_header(file));
	*source = (struct source){ file, stream, bt_packet_create(stream) };
	bt_self_component_set_data(component, source);
	bt_self_component_source_add_output_port(self, "out", NULL, NULL);
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finalize(bt_self_component_source *self)
{
	struct source *source =
		bt_self_component_get_data(bt_self_component_source_as_self_component(self));
	bt_packet_put_ref(source->packet);
	bt_stream_put_ref(source->stream);
	qp_ptrace_file_close(source->file);
	g_free(source);
}

static bt_message_iterator_class_initialize_method_status
initialize_iterator(bt_self_message_iterator *self,
		    bt_self_message_iterator_configuration *configuration G_GNUC_UNUSED,
		    bt_self_component_port_output *port G_GNUC_UNUSED)
{
	struct iterator *iterator = g_new0(struct iterator, 1);
	iterator->source =
		bt_self_component_get_data(bt_self_message_iterator_borrow_component(self));
	bt_self_message_iterator_set_data(self, iterator);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finalize_iterator(bt_self_message_iterator *self)
{
	g_free(bt_self_message_iterator_get_data(self));
}

static bt_message_iterator_class_seek_beginning_method_status
seek_beginning(bt_self_message_iterator *self)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	iterator->sent = 0;
	return BT_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHOD_STATUS_OK;
}

static bt_message *message_at(bt_self_message_iterator *self, const struct source *source,
			      size_t index)
{
	size_t items = qp_ptrace_file_count(source->file);
	if (index == 0)
		return bt_message_stream_beginning_create(self, source->stream);
	if (index == items + 3)
		return bt_message_stream_end_create(self, source->stream);
	/* The packet's edges have the times of its first and last item. */
	struct qp_ptrace_item item = { 0 };
	if (items)
		item = qp_ptrace_file_read(source->file, CLAMP(index, 2, items + 1) - 2);
	if (index == 1)
		return bt_message_packet_beginning_create_with_default_clock_snapshot(
			self, source->packet, item.time_ns);
	if (index == items + 2)
		return bt_message_packet_end_create_with_default_clock_snapshot(
			self, source->packet, item.time_ns);
	return qp_ptrace_create_message(self, source->packet, &item);
}

/* One message at a time: each can hold a quarter of a megabyte. */
static bt_message_iterator_class_next_method_status next(bt_self_message_iterator *self,
							 bt_message_array_const messages,
							 uint64_t capacity G_GNUC_UNUSED,
							 uint64_t *count)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	if (iterator->sent == qp_ptrace_file_count(iterator->source->file) + 4)
		return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
	messages[0] = message_at(self, iterator->source, iterator->sent++);
	*count = 1;
	return messages[0] ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK
			   : BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_MEMORY_ERROR;
}

static bt_component_class_query_method_status
query(bt_self_component_class_source *class G_GNUC_UNUSED,
      bt_private_query_executor *executor G_GNUC_UNUSED, const char *object,
      const bt_value *parameters, void *data G_GNUC_UNUSED, const bt_value **result)
{
	if (!g_str_equal(object, "babeltrace.support-info"))
		return BT_COMPONENT_CLASS_QUERY_METHOD_STATUS_UNKNOWN_OBJECT;
	const char *path = text_in(qp_bt_entry(parameters, "input"));
	bool is_file = g_strcmp0(text_in(qp_bt_entry(parameters, "type")), "file") == 0;
	*result = bt_value_real_create_init(is_file && path && qp_ptrace_file_is_one(path));
	return BT_COMPONENT_CLASS_QUERY_METHOD_STATUS_OK;
}

static bt_component_class_get_supported_mip_versions_method_status
mip_versions(bt_self_component_class_source *class G_GNUC_UNUSED,
	     const bt_value *parameters G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
	     bt_logging_level level G_GNUC_UNUSED, bt_integer_range_set_unsigned *versions)
{
	return qp_plugin_add_mip_versions(versions);
}

BT_PLUGIN_SOURCE_COMPONENT_CLASS(ptrace, next);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_DESCRIPTION(ptrace, "Read a file written with QPROF_FILE");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_HELP(ptrace, "See babeltrace2-source.qprof.ptrace(7).");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_INITIALIZE_METHOD(ptrace, initialize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_FINALIZE_METHOD(ptrace, finalize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_QUERY_METHOD(ptrace, query);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(ptrace, mip_versions);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD(ptrace,
									  initialize_iterator);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_FINALIZE_METHOD(ptrace, finalize_iterator);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHODS(ptrace,
									       seek_beginning,
									       NULL);
