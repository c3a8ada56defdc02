#include "plugins/feed.h"

#include "common/loops.h"

static bool is_past_end(const struct qp_input *input)
{
	QP_FOR_EACH(const struct qp_model, model, qp_input_models(input))
		if (!qp_model_is_past_end(model))
			return false;
	return qp_input_models(input)->len;
}

bt_message_iterator_next_status qp_feed(bt_message_iterator *upstream, struct qp_input *input)
{
	bt_message_iterator_next_status status = qp_input_pull(input, upstream);
	if (status >= 0 && is_past_end(input))
		status = BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
		qp_input_finish(input);
	return status;
}
