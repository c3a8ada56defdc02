#include "analyzer/input/host.h"

#include "analyzer/input/address_map.h"
#include "analyzer/input/event.h"
#include "analyzer/input/event_list.h"
#include "analyzer/input/message.h"
#include "analyzer/input/streams.h"
#include "analyzer/input/user_events.h"

/* A prime, so that aligned addresses spread. */
#define RECENT_LAYOUTS 127

struct producer {
	uint64_t id, watermark_ns;
};

struct qp_host {
	struct qp_model *model;
	struct qp_address_map *addresses;
	struct qp_streams streams;
	struct qp_user_events *user_events;
	struct qp_event_list *event_list;
	GHashTable *layouts;                                  /* event class to layout */
	const struct qp_event_layout *recent[RECENT_LAYOUTS]; /* by the class's address */
	GArray *producers;
	bool finished;
	void *states[]; /* by dialect */
};

struct qp_host *qp_host_create(struct qp_model *model)
{
	struct qp_host *host = g_malloc0(sizeof(*host) + qp_dialect_count() * sizeof(void *));
	host->model = model;
	host->addresses = qp_address_map_create(qp_model_functions(model));
	qp_streams_init(&host->streams, model);
	host->user_events = qp_user_events_create(model);
	host->event_list = qp_model_selection(model)->spans ? qp_event_list_create() : NULL;
	host->layouts =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)qp_event_layout_destroy);
	host->producers = g_array_new(FALSE, FALSE, sizeof(struct producer));
	for (unsigned i = 0; i < qp_dialect_count(); i++)
		if (qp_dialect_at(i)->create)
			host->states[i] = qp_dialect_at(i)->create(model);
	return host;
}

void qp_host_release_streams(struct qp_host *host)
{
	qp_streams_deinit(&host->streams);
	g_clear_pointer(&host->layouts, g_hash_table_destroy);
}

void qp_host_destroy(struct qp_host *host)
{
	qp_host_release_streams(host);
	qp_model_destroy(host->model);
	for (unsigned i = 0; i < qp_dialect_count(); i++)
		if (qp_dialect_at(i)->destroy)
			qp_dialect_at(i)->destroy(host->states[i]);
	qp_address_map_destroy(host->addresses);
	qp_user_events_destroy(host->user_events);
	g_clear_pointer(&host->event_list, qp_event_list_destroy);
	g_array_unref(host->producers);
	g_free(host);
}

struct qp_model *qp_host_model(const struct qp_host *host)
{
	return host->model;
}

const struct qp_event_list *qp_host_event_list(const struct qp_host *host)
{
	return host->event_list;
}

struct qp_user_events *qp_host_user_events(struct qp_host *host)
{
	return host->user_events;
}

struct qp_address_map *qp_host_addresses(struct qp_host *host)
{
	return host->addresses;
}

void qp_host_set_watermark(struct qp_host *host, uint64_t producer, uint64_t time_ns)
{
	host->streams.watermark_ns = time_ns;
	for (guint i = host->producers->len; i--;) {
		const struct producer *other = &g_array_index(host->producers, struct producer, i);
		if (other->id == producer)
			g_array_remove_index_fast(host->producers, i);
		else
			host->streams.watermark_ns =
				MIN(host->streams.watermark_ns, other->watermark_ns);
	}
	struct producer updated = { producer, time_ns };
	if (time_ns != QP_WATERMARK_DONE)
		g_array_append_val(host->producers, updated);
}

/* Or the report would say that the trace has no scheduler events, and leave the user puzzled. */
static void warn_if_unusable(struct qp_host *host, const struct qp_event_layout *layout,
			     const struct qp_stream *stream)
{
	if (layout->may_be_mark || !layout->name ||
	    !(g_pattern_match_simple("*sched*switch", layout->name) ||
	      g_pattern_match_simple("*sched*wakeup", layout->name) ||
	      g_pattern_match_simple("*sched*waking", layout->name)))
		return;
	bool has_cpu = stream->cpu != QP_NO_CPU || layout->fields[QP_FIELD_CPU].scope != QP_NOWHERE;
	if (!layout->handler || !has_cpu)
		qp_model_note(host->model,
			      "The events %s look like the scheduler's, but %s, so they were left "
			      "out. qprof reads those of lttng-modules, and of 'perf sched record' "
			      "after 'perf data convert --to-ctf'.",
			      layout->name,
			      layout->handler ? "do not say which CPU they are from"
					      : "their name or their fields are not known");
}

static const struct qp_event_layout *layout_of(struct qp_host *host, const bt_event *event,
					       const struct qp_stream *stream)
{
	const bt_event_class *class = bt_event_borrow_class_const(event);
	const struct qp_event_layout **recent = &host->recent[(uintptr_t)class % RECENT_LAYOUTS];
	if (G_LIKELY(*recent && (*recent)->event_class == class))
		return *recent;
	struct qp_event_layout *layout = g_hash_table_lookup(host->layouts, class);
	if (!layout) {
		layout = qp_event_layout_create(class);
		layout->may_be_mark = qp_user_events_may_be_mark(layout, stream->raw);
		warn_if_unusable(host, layout, stream);
		g_hash_table_insert(host->layouts, (gpointer) class, layout);
	}
	*recent = layout;
	return layout;
}

static void consume_event(struct qp_host *host, const bt_message *message, int64_t from_origin_ns)
{
	const bt_event *raw = bt_message_event_borrow_event_const(message);
	struct qp_stream *stream =
		qp_streams_get(&host->streams, bt_event_borrow_stream_const(raw));
	const struct qp_event_layout *layout = layout_of(host, raw, stream);
	uint64_t time_ns = qp_stream_time(stream, from_origin_ns);
	qp_streams_see_event(&host->streams, stream, time_ns);
	if (!layout->handler && !layout->may_be_mark && !host->event_list)
		return;
	struct qp_event event = {
		.host = host,
		.model = host->model,
		.name = layout->name,
		.time_ns = time_ns,
		.clock_offset_ns = (uint64_t)host->streams.clock_offset_ns,
		.cpu = stream->cpu,
		.raw = raw,
		.layout = layout,
	};
	if (G_UNLIKELY(layout->fields[QP_FIELD_CPU].scope != QP_NOWHERE))
		event.cpu = (int32_t)qp_event_integer(&event, QP_FIELD_CPU);
	if (layout->handler) {
		/* A live stream learns of its event classes as it goes. */
		qp_streams_add_role(&host->streams, stream, layout->handler->role);
		event.state = host->states[layout->dialect];
		event.tag = layout->handler->tag;
		layout->handler->handle(&event);
	}
	if (host->event_list)
		qp_event_list_count(host->event_list, layout);
	if (host->event_list && qp_user_events_add_spans(host->user_events, &event))
		qp_streams_add_role(&host->streams, stream, QP_ROLE_PAIR);
	else if (layout->may_be_mark)
		qp_user_events_add_mark(host->user_events, &event);
	else if (!layout->handler)
		return;
	qp_model_advance(host->model, qp_streams_horizon(&host->streams, from_origin_ns));
}

void qp_host_consume(struct qp_host *host, const bt_message *message)
{
	int64_t from_origin_ns = 0;
	bt_message_type type = bt_message_get_type(message);
	if (type == BT_MESSAGE_TYPE_EVENT) {
		if (qp_message_time(message, &from_origin_ns))
			consume_event(host, message, from_origin_ns);
		return;
	}
	if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING && host->event_list)
		qp_event_list_declare(host->event_list, qp_message_stream(message));
	qp_streams_consume(&host->streams, message);
	if (type == BT_MESSAGE_TYPE_MESSAGE_ITERATOR_INACTIVITY &&
	    qp_message_time(message, &from_origin_ns))
		qp_model_advance(host->model, qp_streams_horizon(&host->streams, from_origin_ns));
}

void qp_host_lose_stream(struct qp_host *host, const bt_stream *stream)
{
	qp_streams_end(&host->streams, qp_streams_get(&host->streams, stream), true);
}

void qp_host_finish(struct qp_host *host)
{
	if (host->finished)
		return;
	host->finished = true;
	for (unsigned i = 0; i < qp_dialect_count(); i++)
		if (qp_dialect_at(i)->finish)
			qp_dialect_at(i)->finish(host->states[i], host->model);
	qp_user_events_finish(host->user_events);
	qp_model_finish(host->model);
	qp_address_map_finish(host->addresses);
}
