/* The life of a sink that reads its whole input and then writes a result. */
#pragma once
#include "analyzer/input/input.h"
#include "analyzer/store/profile.h"
#include "plugins/parameters.h"

struct qp_sink_kind {
	const char *const *parameters; /* its own, up to a NULL */
	void *(*create)(const struct qp_parameters *parameters, GError **error);
	qp_prepare_model *prepare;
	/* Also when the graph is interrupted or fails, with what was read until then. */
	bool (*write)(void *state, const struct qp_profile *profile, GError **error);
	void (*destroy)(void *state);
};

bt_component_class_initialize_method_status qp_sink_initialize(bt_self_component_sink *component,
							       const bt_value *parameters,
							       const struct qp_sink_kind *kind);
bt_component_class_sink_graph_is_configured_method_status
qp_sink_connect(bt_self_component_sink *component);
bt_component_class_sink_consume_method_status qp_sink_consume(bt_self_component_sink *component);
void qp_sink_finalize(bt_self_component_sink *component);
bt_component_class_get_supported_mip_versions_method_status
qp_sink_mip_versions(bt_self_component_class_sink *class, const bt_value *parameters, void *data,
		     bt_logging_level level, bt_integer_range_set_unsigned *versions);

/* `initialize` calls qp_sink_initialize() with the sink's kind. */
#define QP_SINK_COMPONENT(name, initialize, description)                                           \
	BT_PLUGIN_SINK_COMPONENT_CLASS(name, qp_sink_consume);                                     \
	BT_PLUGIN_SINK_COMPONENT_CLASS_INITIALIZE_METHOD(name, initialize);                        \
	BT_PLUGIN_SINK_COMPONENT_CLASS_GRAPH_IS_CONFIGURED_METHOD(name, qp_sink_connect);          \
	BT_PLUGIN_SINK_COMPONENT_CLASS_FINALIZE_METHOD(name, qp_sink_finalize);                    \
	BT_PLUGIN_SINK_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(name,                     \
									 qp_sink_mip_versions);    \
	BT_PLUGIN_SINK_COMPONENT_CLASS_HELP(name, "See babeltrace2-sink.qprof." #name "(7).");     \
	BT_PLUGIN_SINK_COMPONENT_CLASS_DESCRIPTION(name, description)
