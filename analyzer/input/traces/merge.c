#include "analyzer/input/traces/merge.h"

#include "analyzer/input/message.h"
#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/crash_guard.h"

struct qp_cursor {
	struct qp_trace_source *source;
	bt_message_iterator *iterator;
	const bt_stream *stream;
	bt_message_array_const batch;
	uint64_t batch_next, batch_count;
	bool exhausted;
	char *failure;

	/* An event is used only once the next message shows that it was not cut off. */
	const bt_message *current, *following;
	int64_t time_ns;
};

static void read_batch(void *data)
{
	struct qp_cursor *cursor = data;
	bt_message_iterator_next_status status =
		bt_message_iterator_next(cursor->iterator, &cursor->batch, &cursor->batch_count);
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		return;
	cursor->batch_count = 0;
	cursor->exhausted = status != BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN;
	if (status < 0)
		cursor->failure = qp_bt_take_error();
}

static const bt_message *fetch(struct qp_cursor *cursor)
{
	while (cursor->batch_next == cursor->batch_count && !cursor->exhausted) {
		cursor->batch_next = 0;
		if (qp_trace_source_call(cursor->source, read_batch, cursor))
			continue;
		cursor->batch_count = 0;
		cursor->exhausted = true;
		cursor->failure = g_strdup(QP_BT_CRASHED);
	}
	return cursor->batch_next < cursor->batch_count ? cursor->batch[cursor->batch_next++]
							: NULL;
}

void qp_cursor_step(struct qp_cursor *cursor)
{
	bt_message_put_ref(cursor->current);
	cursor->current = cursor->following;
	cursor->following = fetch(cursor);
	if (!cursor->following && cursor->failure)
		BT_MESSAGE_PUT_REF_AND_RESET(cursor->current);
	int64_t time_ns = 0;
	if (!cursor->current || !qp_message_time(cursor->current, &time_ns))
		return;
	if (time_ns < cursor->time_ns &&
	    bt_message_get_type(cursor->current) == BT_MESSAGE_TYPE_EVENT) {
		BT_MESSAGE_PUT_REF_AND_RESET(cursor->current);
		if (!cursor->failure)
			cursor->failure = g_strdup("its time runs backwards");
	}
	cursor->time_ns = MAX(cursor->time_ns, time_ns);
}

struct qp_cursor *qp_cursor_open(struct qp_trace_source *source, bt_message_iterator *iterator,
				 char **reason)
{
	struct qp_cursor *cursor = g_new(struct qp_cursor, 1);
	*cursor =
		(struct qp_cursor){ .source = source, .iterator = iterator, .time_ns = INT64_MIN };
	cursor->current = fetch(cursor);
	cursor->following = fetch(cursor);
	cursor->stream = cursor->current ? qp_message_stream(cursor->current) : NULL;
	bt_stream_get_ref(cursor->stream);
	if (!cursor->stream) {
		*reason = g_steal_pointer(&cursor->failure);
		g_clear_pointer(&cursor, qp_cursor_close);
	}
	return cursor;
}

void qp_cursor_close(struct qp_cursor *cursor)
{
	bt_message_put_ref(cursor->current);
	bt_message_put_ref(cursor->following);
	while (cursor->batch_next < cursor->batch_count)
		bt_message_put_ref(cursor->batch[cursor->batch_next++]);
	bt_stream_put_ref(cursor->stream);
	g_free(cursor->failure);
	g_free(cursor);
}

const bt_stream *qp_cursor_stream(const struct qp_cursor *cursor)
{
	return cursor->stream;
}

const bt_message *qp_cursor_message(const struct qp_cursor *cursor)
{
	return cursor->current;
}

static void report_failure(const struct qp_cursor *cursor, struct qp_host *host)
{
	struct qp_model *model = qp_host_model(host);
	const char *name = bt_stream_get_name(cursor->stream);
	g_autofree char *file = g_path_get_basename(name ? name : "a stream");
	qp_model_facts(model)->damaged = true;
	qp_model_note(model, "%s: %s is damaged (%s); the figures lack the rest of it.",
		      (const char *)cursor->source->paths->pdata[0], file, cursor->failure);
	qp_host_lose_stream(host, cursor->stream);
}

/* Moves the first cursor back to its place in the order of time. */
static void sink_first(struct qp_cursor **cursors, guint count)
{
	struct qp_cursor *first = cursors[0];
	guint place = 0;
	for (; place + 1 < count && cursors[place + 1]->time_ns < first->time_ns; place++)
		cursors[place] = cursors[place + 1];
	cursors[place] = first;
}

void qp_merge(GPtrArray *cursors, struct qp_host *host, _Atomic int64_t *position_ns)
{
	struct qp_model *model = qp_host_model(host);
	while (cursors->len && !qp_model_is_past_end(model)) {
		struct qp_cursor *cursor = cursors->pdata[0];
		atomic_store_explicit(position_ns, cursor->time_ns, memory_order_relaxed);
		qp_host_consume(host, cursor->current);
		qp_cursor_step(cursor);
		if (cursor->current) {
			sink_first((struct qp_cursor **)cursors->pdata, cursors->len);
			continue;
		}
		if (cursor->failure)
			report_failure(cursor, host);
		g_ptr_array_remove_index(cursors, 0);
	}
	qp_host_finish(host);
}
