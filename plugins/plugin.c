#include "plugins/plugin.h"

#pragma GCC visibility push(default)
BT_PLUGIN_MODULE();
#pragma GCC visibility pop

BT_PLUGIN_WITH_ID(auto, "qprof");
BT_PLUGIN_DESCRIPTION("Join function calls with the scheduler's events");
BT_PLUGIN_AUTHOR("The qprof project");
BT_PLUGIN_VERSION(QPROF_VERSION_MAJOR, QPROF_VERSION_MINOR, QPROF_VERSION_PATCH, NULL);

void qp_plugin_report(bt_self_component *component, const GError *error)
{
	BT_CURRENT_THREAD_ERROR_APPEND_CAUSE_FROM_COMPONENT(component, "%s", error->message);
}

bt_component_class_get_supported_mip_versions_method_status
qp_plugin_add_mip_versions(bt_integer_range_set_unsigned *versions)
{
	if (bt_integer_range_set_unsigned_add_range(versions, 0, QP_BT_NEWEST_MIP))
		return BT_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD_STATUS_MEMORY_ERROR;
	return BT_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD_STATUS_OK;
}
