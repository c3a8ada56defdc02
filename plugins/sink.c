#include "plugins/sink.h"

#include "plugins/feed.h"

struct sink {
	const struct qp_sink_kind *kind;
	struct qp_parameters parameters;
	void *state;
	struct qp_input *input;
	bt_message_iterator *upstream;
	bool written;
};

static struct sink *sink_of(bt_self_component_sink *component)
{
	return bt_self_component_get_data(bt_self_component_sink_as_self_component(component));
}

static void destroy(struct sink *sink)
{
	bt_message_iterator_put_ref(sink->upstream);
	qp_input_destroy(sink->input);
	if (sink->state)
		sink->kind->destroy(sink->state);
	qp_parameters_deinit(&sink->parameters);
	g_free(sink);
}

bt_component_class_initialize_method_status qp_sink_initialize(bt_self_component_sink *component,
							       const bt_value *parameters,
							       const struct qp_sink_kind *kind)
{
	bt_self_component *self = bt_self_component_sink_as_self_component(component);
	g_autoptr(GError) error = NULL;
	struct sink *sink = g_new0(struct sink, 1);
	sink->kind = kind;
	if (qp_parameters_init(&sink->parameters, parameters, kind->parameters, &error))
		sink->state = kind->create(&sink->parameters, &error);
	if (error)
		qp_plugin_report(self, error);
	if (error || bt_self_component_sink_add_input_port(component, "in", NULL, NULL)) {
		destroy(sink);
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	sink->input = qp_input_create(&sink->parameters.selection, kind->prepare, sink->state);
	qp_input_use_symbolizer(sink->input, sink->parameters.symbolizer);
	bt_self_component_set_data(self, sink);
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

bt_component_class_sink_graph_is_configured_method_status
qp_sink_connect(bt_self_component_sink *component)
{
	if (bt_message_iterator_create_from_sink_component(
		    component, bt_self_component_sink_borrow_input_port_by_index(component, 0),
		    &sink_of(component)->upstream))
		return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_ERROR;
	return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_OK;
}

static bool write_result(struct sink *sink, GError **error)
{
	sink->written = true;
	if (!qp_input_check_spans(sink->input, error))
		return false;
	g_autoptr(qp_profile) profile =
		qp_profile_create(qp_input_models(sink->input), sink->parameters.symbolizer);
	return sink->kind->write(sink->state, profile, error);
}

bt_component_class_sink_consume_method_status qp_sink_consume(bt_self_component_sink *component)
{
	struct sink *sink = sink_of(component);
	bt_message_iterator_next_status status = qp_feed(sink->upstream, sink->input);
	g_autoptr(GError) error = NULL;
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END && !write_result(sink, &error)) {
		qp_plugin_report(bt_self_component_sink_as_self_component(component), error);
		return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR;
	}
	/* babeltrace2 gives the statuses of both the same values. */
	return (bt_component_class_sink_consume_method_status)status;
}

void qp_sink_finalize(bt_self_component_sink *component)
{
	struct sink *sink = sink_of(component);
	g_autoptr(GError) error = NULL;
	if (!sink->written && qp_input_models(sink->input)->len) {
		qp_warn("the input did not reach its end; the result covers what came before");
		qp_input_finish(sink->input);
		if (!write_result(sink, &error))
			qp_error_report(error);
	}
	destroy(sink);
}

bt_component_class_get_supported_mip_versions_method_status
qp_sink_mip_versions(bt_self_component_class_sink *class G_GNUC_UNUSED,
		     const bt_value *parameters G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
		     bt_logging_level level G_GNUC_UNUSED, bt_integer_range_set_unsigned *versions)
{
	return qp_plugin_add_mip_versions(versions);
}
