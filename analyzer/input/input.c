#include "analyzer/input/input.h"

#include "analyzer/input/event_list.h"
#include "analyzer/input/host.h"
#include "analyzer/input/message.h"

struct qp_input {
	struct qp_selection selection;
	qp_prepare_model *prepare;
	void *data;
	struct qp_symbolizer *symbolizer;
	GPtrArray *hosts, *models;
	GHashTable *by_key, *by_stream;
};

struct qp_input *qp_input_create(const struct qp_selection *selection, qp_prepare_model *prepare,
				 void *data)
{
	struct qp_input *input = g_new(struct qp_input, 1);
	*input = (struct qp_input){
		.selection = selection ? *selection : (struct qp_selection){ 0 },
		.prepare = prepare,
		.data = data,
		.hosts = g_ptr_array_new_with_free_func((GDestroyNotify)qp_host_destroy),
		.models = g_ptr_array_new(),
		.by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.by_stream = g_hash_table_new(NULL, NULL),
	};
	return input;
}

void qp_input_destroy(struct qp_input *input)
{
	if (!input)
		return;
	g_hash_table_destroy(input->by_stream);
	g_hash_table_destroy(input->by_key);
	g_ptr_array_unref(input->models);
	g_ptr_array_unref(input->hosts);
	g_free(input);
}

void qp_input_use_symbolizer(struct qp_input *input, struct qp_symbolizer *symbolizer)
{
	input->symbolizer = symbolizer;
}

static struct qp_host *add_host(struct qp_input *input, const char *name)
{
	struct qp_model *model = qp_model_create(&input->selection);
	struct qp_host *host = qp_host_create(model);
	qp_model_facts(model)->host = g_strdup(name);
	qp_model_facts(model)->symbolizer = input->symbolizer;
	g_ptr_array_add(input->hosts, host);
	g_ptr_array_add(input->models, model);
	if (input->prepare)
		input->prepare(input->data, model);
	return host;
}

struct qp_model *qp_input_add_model(struct qp_input *input, const char *host_name)
{
	return qp_host_model(add_host(input, host_name));
}

/* LTTng and perf name it differently. */
static const char *host_name_of(const bt_stream *stream)
{
	const char *name = qp_stream_environment(stream, "hostname");
	return *name ? name : qp_stream_environment(stream, "host");
}

/*
 * Streams belong together if they come from one boot of one host, whatever their session: users
 * may trace the two domains apart. But each session that qprof made is whole in itself.
 */
static char *recording_key(const bt_stream *stream)
{
	const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(
		bt_stream_borrow_class_const(stream));
	g_autofree char *boot = clock ? qp_clock_identity(clock) : NULL;
	const char *session = qp_stream_environment(stream, "trace_name");
	return g_strjoin("\n", host_name_of(stream), boot ? boot : "",
			 g_str_has_prefix(session, "qprof-") ? session : "", NULL);
}

struct qp_host *qp_input_host_of(struct qp_input *input, const bt_stream *stream)
{
	g_autofree char *key = recording_key(stream);
	struct qp_host *host = g_hash_table_lookup(input->by_key, key);
	if (!host) {
		host = add_host(input, host_name_of(stream));
		g_hash_table_insert(input->by_key, g_steal_pointer(&key), host);
	}
	return host;
}

void qp_input_consume(struct qp_input *input, const bt_message *message)
{
	const bt_stream *stream = qp_message_stream(message);
	if (!stream) {
		QP_FOR_EACH(struct qp_host, host, input->hosts)
			qp_host_consume(host, message);
		return;
	}
	struct qp_host *host = g_hash_table_lookup(input->by_stream, stream);
	if (!host) {
		host = qp_input_host_of(input, stream);
		g_hash_table_insert(input->by_stream, (gpointer)stream, host);
	}
	if (bt_message_get_type(message) == BT_MESSAGE_TYPE_STREAM_END)
		g_hash_table_remove(input->by_stream, stream);
	qp_host_consume(host, message);
}

bt_message_iterator_next_status qp_input_pull(struct qp_input *input, bt_message_iterator *upstream)
{
	bt_message_array_const messages = NULL;
	uint64_t count = 0;
	bt_message_iterator_next_status status =
		bt_message_iterator_next(upstream, &messages, &count);
	for (uint64_t i = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && i < count; i++) {
		qp_input_consume(input, messages[i]);
		bt_message_put_ref(messages[i]);
	}
	return status;
}

void qp_input_finish(struct qp_input *input)
{
	QP_FOR_EACH(struct qp_host, host, input->hosts) {
		qp_host_finish(host);
		qp_host_release_streams(host);
	}
}

bool qp_input_check_spans(const struct qp_input *input, GError **error)
{
	bool was_read_whole = input->selection.end.kind == QP_BOUND_NONE;
	g_autoptr(GPtrArray) lists = g_ptr_array_new();
	QP_FOR_EACH(const struct qp_host, host, input->hosts)
		g_ptr_array_add(lists, (gpointer)qp_host_event_list(host));
	return qp_event_lists_check_spans(lists, input->selection.spans, was_read_whole, error);
}

const GPtrArray *qp_input_models(const struct qp_input *input)
{
	return input->models;
}
