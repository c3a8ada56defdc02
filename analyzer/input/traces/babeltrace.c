#include "analyzer/input/traces/babeltrace.h"

#include <string.h>

#include "analyzer/input/traces/crash_guard.h"
#include "common/loops.h"

const bt_component_class_source *qp_bt_find_ctf_source(const char *name, GError **error)
{
	/* Loading is slow, so it stays loaded. */
	static const bt_plugin *ctf;
	if (!ctf)
		bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &ctf);
	bt_current_thread_clear_error();
	const bt_component_class_source *source =
		ctf ? bt_plugin_borrow_source_component_class_by_name_const(ctf, name) : NULL;
	if (!source)
		qp_fail(error, "cannot load babeltrace2's source.ctf.%s: install babeltrace2 again",
			name);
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

struct query {
	bt_query_executor *executor;
	const bt_value *result;
};

static void run_query(void *data)
{
	struct query *query = data;
	if (bt_query_executor_query(query->executor, &query->result) !=
	    BT_QUERY_EXECUTOR_QUERY_STATUS_OK) {
		bt_current_thread_clear_error();
		query->result = NULL;
	}
}

const bt_value *qp_bt_query(const bt_component_class_source *source, const char *object,
			    bt_value *parameters)
{
	struct query query = { .executor = bt_query_executor_create(
				       bt_component_class_source_as_component_class_const(source),
				       object, parameters) };
	bt_query_executor_set_logging_level(query.executor, BT_LOGGING_LEVEL_NONE);
	bool returned = qp_bt_call_guarded(run_query, &query);
	bt_query_executor_put_ref(query.executor);
	bt_value_put_ref(parameters);
	return returned ? query.result : NULL;
}
