#include "analyzer/traces/babeltrace.h"

#include <string.h>

#include "common/loops.h"
#include "common/paths.h"

static const bt_plugin *load_own_plugin(void)
{
	g_autofree char *path = qp_path_in_lib("babeltrace2/plugins/babeltrace-plugin-qprof.so");
	const bt_plugin_set *set = NULL;
	if (bt_plugin_find_all_from_file(path, BT_TRUE, &set) !=
	    BT_PLUGIN_FIND_ALL_FROM_FILE_STATUS_OK)
		return NULL;
	const bt_plugin *plugin = bt_plugin_set_borrow_plugin_by_index_const(set, 0);
	bt_plugin_get_ref(plugin);
	bt_plugin_set_put_ref(set);
	return plugin;
}

static const bt_plugin *load_installed_plugin(const char *name)
{
	const bt_plugin *plugin = NULL;
	bt_plugin_find(name, BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
	return plugin;
}

const bt_component_class_source *qp_bt_find_source(const char *plugin, const char *name,
						   GError **error)
{
	/* Loading is slow, so each stays loaded. */
	static const bt_plugin *own;
	static const bt_plugin *ctf;
	bool is_own = strcmp(plugin, "qprof") == 0;
	const bt_plugin **loaded = is_own ? &own : &ctf;
	if (!*loaded)
		*loaded = is_own ? load_own_plugin() : load_installed_plugin(plugin);
	bt_current_thread_clear_error();
	const bt_component_class_source *source =
		*loaded ? bt_plugin_borrow_source_component_class_by_name_const(*loaded, name)
			: NULL;
	if (!source)
		qp_fail(error, "cannot load babeltrace2's source.%s.%s: install %s again", plugin,
			name, is_own ? "qprof" : "babeltrace2");
	return source;
}

char *qp_bt_take_error(void)
{
	const bt_error *error = bt_current_thread_take_error();
	if (!error)
		return g_strdup("babeltrace2 gives no reason");
	const char *cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
	/* Its messages end with a list of internals: "Cannot read: addr=0x55d0, ...". */
	g_auto(GStrv) parts = g_regex_split_simple(": [a-z-]+=|\n", cause, 0, 0);
	char *reason = g_strdup(parts[0] ? parts[0] : "");
	bt_error_release(error);
	if (g_str_has_suffix(reason, "."))
		reason[strlen(reason) - 1] = '\0';
	return reason;
}

bt_value *qp_bt_inputs(const GPtrArray *paths)
{
	bt_value *parameters = bt_value_map_create();
	bt_value *inputs = NULL;
	bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
	QP_FOR_EACH(const char, path, paths)
		bt_value_array_append_string_element(inputs, path);
	return parameters;
}

const bt_value *qp_bt_query(const bt_component_class_source *source, const char *object,
			    bt_value *parameters)
{
	bt_query_executor *executor = bt_query_executor_create(
		bt_component_class_source_as_component_class_const(source), object, parameters);
	const bt_value *result = NULL;
	bt_query_executor_set_logging_level(executor, BT_LOGGING_LEVEL_NONE);
	if (bt_query_executor_query(executor, &result) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK) {
		bt_current_thread_clear_error();
		result = NULL;
	}
	bt_query_executor_put_ref(executor);
	bt_value_put_ref(parameters);
	return result;
}
