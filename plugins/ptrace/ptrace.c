/* source.qprof.ptrace: reads a file that a program wrote with QPROF_FILE set. */
#include "analyzer/input/profile_file.h"
#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/profile_file_source.h"
#include "plugins/plugin.h"

static bt_component_class_query_method_status
query(bt_self_component_class_source *class G_GNUC_UNUSED,
      bt_private_query_executor *executor G_GNUC_UNUSED, const char *object,
      const bt_value *parameters, void *data G_GNUC_UNUSED, const bt_value **result)
{
	if (!g_str_equal(object, "babeltrace.support-info"))
		return BT_COMPONENT_CLASS_QUERY_METHOD_STATUS_UNKNOWN_OBJECT;
	const char *path = qp_bt_text(parameters, "input");
	bool is_file = g_strcmp0(qp_bt_text(parameters, "type"), "file") == 0;
	*result = bt_value_real_create_init(is_file && qp_profile_file_is_one(path));
	return BT_COMPONENT_CLASS_QUERY_METHOD_STATUS_OK;
}

static bt_component_class_get_supported_mip_versions_method_status
mip_versions(bt_self_component_class_source *class G_GNUC_UNUSED,
	     const bt_value *parameters G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
	     bt_logging_level level G_GNUC_UNUSED, bt_integer_range_set_unsigned *versions)
{
	return qp_plugin_add_mip_versions(versions);
}

BT_PLUGIN_SOURCE_COMPONENT_CLASS(ptrace, qp_profile_file_source_next);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_DESCRIPTION(ptrace, "Read a file written with QPROF_FILE");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_HELP(ptrace, "See babeltrace2-source.qprof.ptrace(7).");
BT_PLUGIN_SOURCE_COMPONENT_CLASS_INITIALIZE_METHOD(ptrace, qp_profile_file_source_initialize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_FINALIZE_METHOD(ptrace, qp_profile_file_source_finalize);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_QUERY_METHOD(ptrace, query);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(ptrace, mip_versions);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD(
	ptrace, qp_profile_file_source_initialize_iterator);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_FINALIZE_METHOD(
	ptrace, qp_profile_file_source_finalize_iterator);
BT_PLUGIN_SOURCE_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_SEEK_BEGINNING_METHODS(
	ptrace, qp_profile_file_source_seek_beginning, NULL);
