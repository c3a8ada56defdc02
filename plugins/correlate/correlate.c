/* filter.qprof.correlate: raw events in; calls, thread states and migrations out. */
#include "analyzer/output/remarks.h"
#include "plugins/correlate/backlog.h"
#include "plugins/correlate/results.h"
#include "plugins/feed.h"
#include "plugins/parameters.h"

#define PASS_THROUGH "pass-through"

struct iterator {
	const struct qp_parameters *parameters;
	bt_message_iterator *upstream;
	bt_stream *stream;
	bt_packet *packet; /* the only one, from the first result to the last */
	struct qp_results *results;
	const struct qp_result *waiting; /* taken from them, and not yet sent */
	struct qp_input *input;
	bool passes_through;
	struct qp_backlog backlog;
	enum {
		BEFORE_STREAM,
		READING,
		DRAINING,
		AFTER_STREAM
	} phase;
	uint64_t sent_ns; /* the time of the last message */
};

static void destroy_parameters(struct qp_parameters *parameters)
{
	qp_parameters_deinit(parameters);
	g_free(parameters);
}

static bool check_pass_through(const struct qp_parameters *parameters, GError **error)
{
	const char *word = qp_parameter(parameters, PASS_THROUGH);
	return !word || g_str_equal(word, "true") || g_str_equal(word, "false") ||
	       qp_fail_usage(error, PASS_THROUGH " takes true or false, not '%s'", word);
}

static bt_component_class_initialize_method_status
initialize(bt_self_component_filter *component,
	   bt_self_component_filter_configuration *unused G_GNUC_UNUSED, const bt_value *map,
	   void *data G_GNUC_UNUSED)
{
	bt_self_component *self = bt_self_component_filter_as_self_component(component);
	struct qp_parameters *parameters = g_new(struct qp_parameters, 1);
	g_autoptr(GError) error = NULL;
	if (!qp_parameters_init(parameters, map, (const char *[]){ PASS_THROUGH, NULL }, &error) ||
	    !check_pass_through(parameters, &error))
		qp_plugin_report(self, error);
	if (error || bt_self_component_filter_add_input_port(component, "in", NULL, NULL) ||
	    bt_self_component_filter_add_output_port(component, "out", NULL, NULL)) {
		destroy_parameters(parameters);
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	bt_self_component_set_data(self, parameters);
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finalize(bt_self_component_filter *component)
{
	destroy_parameters(
		bt_self_component_get_data(bt_self_component_filter_as_self_component(component)));
}

static bt_message_iterator_class_initialize_method_status
initialize_iterator(bt_self_message_iterator *self,
		    bt_self_message_iterator_configuration *unused G_GNUC_UNUSED,
		    bt_self_component_port_output *port G_GNUC_UNUSED)
{
	bt_self_component *component = bt_self_message_iterator_borrow_component(self);
	bt_self_component_port_input *in = bt_self_component_filter_borrow_input_port_by_index(
		(bt_self_component_filter *)component, 0);
	bt_message_iterator *upstream = NULL;
	if (bt_message_iterator_create_from_message_iterator(self, in, &upstream))
		return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	struct iterator *iterator = g_new(struct iterator, 1);
	*iterator = (struct iterator){ .parameters = bt_self_component_get_data(component),
				       .upstream = upstream,
				       .stream = qp_results_create_stream(component),
				       .results = qp_results_create() };
	iterator->passes_through =
		!g_strcmp0(qp_parameter(iterator->parameters, PASS_THROUGH), "true");
	iterator->input = qp_input_create(&iterator->parameters->selection, qp_results_observe,
					  iterator->results);
	qp_input_use_symbolizer(iterator->input, iterator->parameters->symbolizer);
	bt_self_message_iterator_set_data(self, iterator);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finalize_iterator(bt_self_message_iterator *self)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	qp_backlog_clear(&iterator->backlog);
	qp_input_destroy(iterator->input);
	qp_results_destroy(iterator->results);
	bt_packet_put_ref(iterator->packet);
	bt_stream_put_ref(iterator->stream);
	bt_message_iterator_put_ref(iterator->upstream);
	g_free(iterator);
}

static void warn(const struct iterator *iterator)
{
	g_autoptr(qp_profile) profile = qp_profile_create(qp_input_models(iterator->input),
							  iterator->parameters->symbolizer);
	g_autoptr(GError) error = NULL;
	qp_profile_warn(profile);
	if (!qp_profile_check_not_empty(profile, &error))
		qp_warn("%s", error->message);
}

static bt_message *send_waiting(struct iterator *iterator, bt_self_message_iterator *self)
{
	/* What comes too late keeps its true times in its fields. */
	iterator->sent_ns = MAX(iterator->sent_ns, iterator->waiting->time_ns);
	if (iterator->packet) {
		struct qp_result result = *g_steal_pointer(&iterator->waiting);
		result.time_ns = iterator->sent_ns;
		return qp_result_to_message(&result, self, iterator->packet,
					    iterator->parameters->symbolizer);
	}
	iterator->packet = bt_packet_create(iterator->stream);
	return bt_message_packet_beginning_create_with_default_clock_snapshot(
		self, iterator->packet, iterator->sent_ns);
}

static bt_message *end_packet(struct iterator *iterator, bt_self_message_iterator *self)
{
	bt_message *message = bt_message_packet_end_create_with_default_clock_snapshot(
		self, iterator->packet, iterator->sent_ns);
	g_clear_pointer(&iterator->packet, bt_packet_put_ref);
	return message;
}

/* A message from upstream that no result can precede any more, or NULL. */
static const bt_message *pass_through(struct iterator *iterator)
{
	uint64_t until_ns = iterator->waiting ? iterator->waiting->time_ns
					      : qp_results_quiet_until(iterator->results);
	const bt_message *message = qp_backlog_take(&iterator->backlog, until_ns);
	iterator->sent_ns = MAX(iterator->sent_ns, iterator->backlog.taken_ns);
	return message;
}

/* What can go out without more input, or NULL. */
static const bt_message *next_message(struct iterator *iterator, bt_self_message_iterator *self)
{
	if (iterator->phase == BEFORE_STREAM) {
		iterator->phase = READING;
		return bt_message_stream_beginning_create(self, iterator->stream);
	}
	if (!iterator->waiting)
		iterator->waiting = qp_results_next(iterator->results, iterator->phase != READING);
	const bt_message *passed = pass_through(iterator);
	if (passed)
		return passed;
	if (iterator->waiting)
		return send_waiting(iterator, self);
	if (iterator->phase != DRAINING)
		return NULL;
	if (iterator->packet)
		return end_packet(iterator, self);
	iterator->phase = AFTER_STREAM;
	warn(iterator);
	return bt_message_stream_end_create(self, iterator->stream);
}

/* Live, a muxer after us needs to hear that time passes. */
static bt_message *announce_quiet(struct iterator *iterator, bt_self_message_iterator *self)
{
	uint64_t quiet_ns = qp_results_quiet_until(iterator->results);
	if (quiet_ns <= iterator->sent_ns)
		return NULL;
	iterator->sent_ns = quiet_ns;
	return bt_message_message_iterator_inactivity_create(
		self,
		bt_stream_class_borrow_default_clock_class_const(
			bt_stream_borrow_class_const(iterator->stream)),
		quiet_ns);
}

static bool check_spans(const struct iterator *iterator, bt_self_message_iterator *self)
{
	g_autoptr(GError) error = NULL;
	if (!qp_input_check_spans(iterator->input, &error))
		qp_plugin_report(bt_self_message_iterator_borrow_component(self), error);
	return !error;
}

static bt_message_iterator_class_next_method_status next(bt_self_message_iterator *self,
							 bt_message_array_const messages,
							 uint64_t capacity, uint64_t *count)
{
	struct iterator *iterator = bt_self_message_iterator_get_data(self);
	for (*count = 0;;) {
		while (*count < capacity && (messages[*count] = next_message(iterator, self)))
			++*count;
		if (*count)
			return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK;
		if (iterator->phase == AFTER_STREAM)
			return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
		if (bt_self_message_iterator_is_interrupted(self))
			return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_AGAIN;

		bt_message_iterator_next_status status =
			iterator->passes_through
				? qp_backlog_pull(&iterator->backlog, iterator->upstream,
						  iterator->input)
				: qp_feed(iterator->upstream, iterator->input);
		if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END) {
			if (!check_spans(iterator, self))
				return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_ERROR;
			iterator->phase = DRAINING;
		} else if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN &&
			   (messages[0] = announce_quiet(iterator, self))) {
			*count = 1;
			return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK;
		} else if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK) {
			return (bt_message_iterator_class_next_method_status)status;
		}
	}
}

static bt_component_class_get_supported_mip_versions_method_status
mip_versions(bt_self_component_class_filter *class G_GNUC_UNUSED,
	     const bt_value *parameters G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
	     bt_logging_level level G_GNUC_UNUSED, bt_integer_range_set_unsigned *versions)
{
	return qp_plugin_add_mip_versions(versions);
}

BT_PLUGIN_FILTER_COMPONENT_CLASS(correlate, next);
BT_PLUGIN_FILTER_COMPONENT_CLASS_DESCRIPTION(
	correlate, "Turn raw events into calls, thread states and migrations");
BT_PLUGIN_FILTER_COMPONENT_CLASS_HELP(correlate, "See babeltrace2-filter.qprof.correlate(7).");
BT_PLUGIN_FILTER_COMPONENT_CLASS_INITIALIZE_METHOD(correlate, initialize);
BT_PLUGIN_FILTER_COMPONENT_CLASS_FINALIZE_METHOD(correlate, finalize);
BT_PLUGIN_FILTER_COMPONENT_CLASS_GET_SUPPORTED_MIP_VERSIONS_METHOD(correlate, mip_versions);
BT_PLUGIN_FILTER_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD(correlate,
									  initialize_iterator);
BT_PLUGIN_FILTER_COMPONENT_CLASS_MESSAGE_ITERATOR_CLASS_FINALIZE_METHOD(correlate,
									finalize_iterator);
