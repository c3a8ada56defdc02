#include "plugins/correlate/backlog.h"

#include "analyzer/input/message.h"

/* A model that has no record to go by makes no progress, and must not hold the others back. */
#define MAX_WAITING (1U << 17)

void qp_backlog_clear(struct qp_backlog *backlog)
{
	g_queue_clear_full(&backlog->messages, (GDestroyNotify)bt_message_put_ref);
}

/* qprof's batches mean nothing to others, and the filter says itself when time has passed. */
static bool is_for_others(const bt_message *message)
{
	bt_message_type type = bt_message_get_type(message);
	if (type != BT_MESSAGE_TYPE_EVENT)
		return type != BT_MESSAGE_TYPE_MESSAGE_ITERATOR_INACTIVITY;
	const char *name = bt_event_class_get_name(
		bt_event_borrow_class_const(bt_message_event_borrow_event_const(message)));
	return !name || !(g_str_has_prefix(name, "qprof_") || g_str_equal(name, "qprof:records"));
}

bt_message_iterator_next_status
qp_backlog_pull(struct qp_backlog *backlog, bt_message_iterator *upstream, struct qp_input *input)
{
	bt_message_array_const messages = NULL;
	uint64_t count = 0;
	bt_message_iterator_next_status status =
		bt_message_iterator_next(upstream, &messages, &count);
	for (uint64_t i = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && i < count; i++) {
		qp_input_consume(input, messages[i]);
		if (is_for_others(messages[i]))
			g_queue_push_tail(&backlog->messages, (gpointer)messages[i]);
		else
			bt_message_put_ref(messages[i]);
	}
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
		qp_input_finish(input);
	return status;
}

const bt_message *qp_backlog_take(struct qp_backlog *backlog, uint64_t until_ns)
{
	const bt_message *oldest = g_queue_peek_head(&backlog->messages);
	int64_t time_ns = 0;
	if (oldest && qp_message_time(oldest, &time_ns) && time_ns > 0) {
		if ((uint64_t)time_ns > until_ns && backlog->messages.length <= MAX_WAITING)
			return NULL;
		backlog->taken_ns = (uint64_t)time_ns;
	}
	return g_queue_pop_head(&backlog->messages);
}
