#include "analyzer/input/traces/source.h"

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/crash_guard.h"
#include "analyzer/input/traces/packets.h"
#include "analyzer/input/traces/profile_file_source.h"
#include "analyzer/input/traces/salvage.h"
#include "common/loops.h"

struct sink_setup {
	struct qp_trace_source *source;
	uint64_t port_count;
};

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *sink, bt_self_component_sink_configuration *unused G_GNUC_UNUSED,
	  const bt_value *parameters G_GNUC_UNUSED, void *data)
{
	const struct sink_setup *setup = data;
	bt_self_component_set_data(bt_self_component_sink_as_self_component(sink), setup->source);
	for (uint64_t i = 0; i < setup->port_count; i++) {
		g_autofree char *name = g_strdup_printf("in%" G_GUINT64_FORMAT, i);
		bt_self_component_sink_add_input_port(sink, name, NULL, NULL);
	}
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_sink_graph_is_configured_method_status
create_iterators(bt_self_component_sink *sink)
{
	struct qp_trace_source *source =
		bt_self_component_get_data(bt_self_component_sink_as_self_component(sink));
	uint64_t count = bt_component_sink_get_input_port_count(
		bt_self_component_sink_as_component_sink(sink));
	for (uint64_t i = 0; i < count; i++) {
		bt_message_iterator *iterator = NULL;
		if (bt_message_iterator_create_from_sink_component(
			    sink, bt_self_component_sink_borrow_input_port_by_index(sink, i),
			    &iterator) != BT_MESSAGE_ITERATOR_CREATE_FROM_SINK_COMPONENT_STATUS_OK)
			return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_ERROR;
		g_ptr_array_add(source->iterators, iterator);
	}
	return BT_COMPONENT_CLASS_SINK_GRAPH_IS_CONFIGURED_METHOD_STATUS_OK;
}

static bt_component_class_sink_consume_method_status
consume_nothing(bt_self_component_sink *sink G_GNUC_UNUSED)
{
	return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_OK;
}

static bool connect_sink(struct qp_trace_source *source, const bt_component_source *component)
{
	struct sink_setup setup = { source, bt_component_source_get_output_port_count(component) };
	bt_component_class_sink *class = bt_component_class_sink_create("pull", consume_nothing);
	bt_component_class_sink_set_initialize_method(class, add_ports);
	bt_component_class_sink_set_graph_is_configured_method(class, create_iterators);
	const bt_component_sink *sink = NULL;
	bool connected = !bt_graph_add_sink_component_with_initialize_method_data(
		source->graph, class, "sink", NULL, &setup, BT_LOGGING_LEVEL_NONE, &sink);
	bt_component_class_sink_put_ref(class);
	for (uint64_t i = 0; connected && i < setup.port_count; i++)
		connected = !bt_graph_connect_ports(
			source->graph,
			bt_component_source_borrow_output_port_by_index_const(component, i),
			bt_component_sink_borrow_input_port_by_index_const(sink, i), NULL);
	return connected && bt_graph_run_once(source->graph) == BT_GRAPH_RUN_ONCE_STATUS_OK;
}

bool qp_trace_source_call(struct qp_trace_source *source, void (*call)(void *data), void *data)
{
	if (!source->decodes_ctf) {
		call(data);
		return true;
	}
	bool returned = qp_bt_call_guarded(call, data);
	if (!returned)
		source->has_crashed = true;
	return returned;
}

static void release_graph(struct qp_trace_source *source)
{
	if (source->has_crashed) {
		g_free(g_ptr_array_steal(source->iterators, NULL));
	} else {
		g_ptr_array_set_size(source->iterators, 0);
		bt_graph_put_ref(source->graph);
	}
	source->graph = NULL;
	source->has_crashed = false;
}

struct graph_setup {
	struct qp_trace_source *source;
	bt_value *parameters;
	char *failure;
};

static void add_components(void *data)
{
	struct graph_setup *setup = data;
	struct qp_trace_source *source = setup->source;
	const bt_component_source *component = NULL;
	if (bt_graph_add_source_component(source->graph, source->class, "source", setup->parameters,
					  BT_LOGGING_LEVEL_NONE, &component) ||
	    !connect_sink(source, component))
		setup->failure = qp_bt_take_error();
}

/* Returns NULL, or why it failed. */
static char *build_graph(struct qp_trace_source *source, const GPtrArray *paths)
{
	release_graph(source);
	source->graph = bt_graph_create(QP_BT_NEWEST_MIP);
	struct graph_setup setup = { source, qp_bt_inputs(paths), NULL };
	if (source->is_live)
		bt_value_map_insert_string_entry(setup.parameters, "session-not-found-action",
						 "end");
	if (!qp_trace_source_call(source, add_components, &setup))
		setup.failure = g_strdup(QP_BT_CRASHED);
	bt_value_put_ref(setup.parameters);
	return setup.failure;
}

static struct qp_trace_source *create(const bt_component_class_source *class, GPtrArray *paths)
{
	struct qp_trace_source *source = g_new(struct qp_trace_source, 1);
	*source = (struct qp_trace_source){
		.iterators =
			g_ptr_array_new_with_free_func((GDestroyNotify)bt_message_iterator_put_ref),
		.class = class,
		.paths = g_ptr_array_ref(paths),
		.copies = g_ptr_array_new_with_free_func(qp_salvage_remove),
		.findings = g_ptr_array_new_with_free_func(g_free),
	};
	return source;
}

void qp_trace_source_close(struct qp_trace_source *source)
{
	release_graph(source);
	g_ptr_array_unref(source->iterators);
	g_ptr_array_unref(source->paths);
	g_ptr_array_unref(source->copies);
	g_ptr_array_unref(source->findings);
	g_free(source);
}

static struct qp_trace_source *open_one(const bt_component_class_source *class, const char *path,
					bool is_live, GError **error)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(paths, g_strdup(path));
	struct qp_trace_source *source = create(class, paths);
	source->is_live = source->decodes_ctf = is_live;
	g_autofree char *reason = build_graph(source, paths);
	if (reason) {
		qp_fail(error, "%s", reason);
		g_clear_pointer(&source, qp_trace_source_close);
	}
	return source;
}

struct qp_trace_source *qp_trace_source_open_file(const char *path, GError **error)
{
	return open_one(qp_profile_file_source_borrow_class(), path, false, error);
}

struct qp_trace_source *qp_trace_source_open_live(const bt_component_class_source *live,
						  const char *url, GError **error)
{
	return open_one(live, url, true, error);
}

struct qp_trace_source *qp_trace_source_reopen(const struct qp_trace_source *source)
{
	struct qp_trace_source *again = create(source->class, source->paths);
	again->decodes_ctf = source->decodes_ctf;
	g_autofree char *reason =
		build_graph(again, source->copies->len ? source->copies : source->paths);
	if (reason)
		g_clear_pointer(&again, qp_trace_source_close);
	return again;
}

static void explain(const char *folder, const char *reason, GError **error)
{
	struct qp_metadata metadata = qp_metadata_read(folder);
	bool is_ctf2 = qp_metadata_is_ctf2(&metadata);
	g_string_free(metadata.text, TRUE);
	if (!metadata.readable)
		qp_fail(error,
			"cannot read the trace in %s: read it as its owner, or make it readable",
			folder);
	else if (is_ctf2 && QP_BT_NEWEST_MIP == 0)
		qp_fail(error,
			"%s is a CTF 2 trace, which babeltrace2 %u.%u cannot read: build qprof "
			"against babeltrace2 2.1 or later, or record with "
			"'lttng create --trace-format=ctf-1.8'",
			folder, bt_version_get_major(), bt_version_get_minor());
	else
		qp_fail(error,
			"the trace in %s is too damaged to read (%s): copy or record it again",
			folder, reason);
}

static char *try_copy(void *source, const char *copy)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_ptr_array_add(paths, (char *)copy);
	return build_graph(source, paths);
}

/* Returns NULL, or why it failed. */
static char *build_graph_of_copies(struct qp_trace_source *source)
{
	QP_FOR_EACH(const char, folder, source->paths) {
		g_autoptr(GError) error = NULL;
		char *copy = qp_salvage_trace(folder, source->findings, &error);
		if (!copy)
			return g_strdup(error->message);
		g_ptr_array_add(source->copies, copy);
	}
	g_autofree char *refusal = build_graph(source, source->copies);
	if (!refusal)
		return NULL;
	g_autoptr(GPtrArray) usable = g_ptr_array_new();
	for (guint i = 0; i < source->copies->len; i++)
		if (qp_salvage_drop_refused(source->copies->pdata[i], source->paths->pdata[i],
					    try_copy, source, source->findings))
			g_ptr_array_add(usable, source->copies->pdata[i]);
	return usable->len ? build_graph(source, usable) : g_steal_pointer(&refusal);
}

struct qp_trace_source *qp_trace_source_open_ctf(const bt_component_class_source *ctf,
						 GPtrArray *folders, GError **error)
{
	struct qp_trace_source *source = create(ctf, folders);
	source->decodes_ctf = true;
	bool sound = true;
	QP_FOR_EACH(const char, folder, folders)
		sound = sound && qp_trace_looks_sound(folder);
	g_autofree char *refusal = sound ? build_graph(source, folders) : NULL;
	g_autofree char *reason = refusal || !sound ? build_graph_of_copies(source) : NULL;
	if (reason) {
		explain(folders->pdata[0], reason, error);
		g_clear_pointer(&source, qp_trace_source_close);
	}
	return source;
}

void qp_trace_source_widen_range(const struct qp_trace_source *source, int64_t *begin_ns,
				 int64_t *end_ns)
{
	const bt_value *traces =
		qp_bt_query(source->class, "babeltrace.trace-infos",
			    qp_bt_inputs(source->copies->len ? source->copies : source->paths));
	const bt_value *streams = NULL;
	if (traces && bt_value_array_get_length(traces))
		streams = qp_bt_entry(bt_value_array_borrow_element_by_index_const(traces, 0),
				      "stream-infos");
	for (uint64_t i = 0; streams && i < bt_value_array_get_length(streams); i++) {
		const bt_value *range = qp_bt_entry(
			bt_value_array_borrow_element_by_index_const(streams, i), "range-ns");
		if (!qp_bt_entry(range, "begin") || !qp_bt_entry(range, "end"))
			continue;
		*begin_ns =
			MIN(*begin_ns, bt_value_integer_signed_get(qp_bt_entry(range, "begin")));
		*end_ns = MAX(*end_ns, bt_value_integer_signed_get(qp_bt_entry(range, "end")));
	}
	bt_value_put_ref(traces);
}
