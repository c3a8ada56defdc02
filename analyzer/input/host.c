#include "analyzer/input/host.h"

#include "analyzer/input/address_map.h"
#include "analyzer/input/event.h"
#include "analyzer/input/message.h"
#include "analyzer/input/streams.h"

/* A prime, so that aligned addresses spread. */
#define RECENT_LAYOUTS 127

struct producer {
	uint64_t id, watermark_ns;
};

struct qp_host {
	struct qp_model *model;
	struct qp_address_map *addresses;
	struct qp_streams streams;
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
	g_array_unref(host->producers);
	g_free(host);
}

struct qp_model *qp_host_model(const struct qp_host *host)
{
	return host->model;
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

static const struct qp_event_layout *layout_of(struct qp_host *host, const bt_event *event)
{
	const bt_event_class *class = bt_event_borrow_class_const(event);
	const struct qp_event_layout **recent = &host->recent[(uintptr_t)class % RECENT_LAYOUTS];
	if (G_LIKELY(*recent && (*recent)->event_class == class))
		return *recent;
	struct qp_event_layout *layout = g_hash_table_lookup(host->layouts, class);
	if (!layout) {
		layout = qp_event_layout_create(class);
		g_hash_table_insert(host->layouts, (gpointer) class, layout);
	}
	*recent = layout;
	return layout;
}

static void consume_event(struct qp_host *host, const bt_message *message, int64_t from_origin_ns)
{
	const bt_event *raw = bt_message_event_borrow_event_const(message);
	const struct qp_event_layout *layout = layout_of(host, raw);
	struct qp_stream *stream =
		qp_streams_get(&host->streams, bt_event_borrow_stream_const(raw));
	uint64_t time_ns = qp_stream_time(stream, from_origin_ns);
	qp_streams_see_event(&host->streams, stream, time_ns);
	if (!layout->handler)
		return;
	/* A live stream learns of its event classes as it goes. */
	qp_streams_add_role(&host->streams, stream, layout->handler->role);
	struct qp_event event = {
		.host = host,
		.model = host->model,
		.state = host->states[layout->dialect],
		.name = layout->name,
		.tag = layout->handler->tag,
		.time_ns = time_ns,
		.clock_offset_ns = (uint64_t)host->streams.clock_offset_ns,
		.cpu = stream->cpu,
		.raw = raw,
		.layout = layout,
	};
	layout->handler->handle(&event);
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
	qp_model_finish(host->model);
	qp_address_map_finish(host->addresses);
}
