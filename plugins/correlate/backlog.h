/*
 * The upstream messages that are passed through. The model lags behind them, so each waits until
 * the results of its time have gone, and the output stays in order of time.
 */
#pragma once
#include "analyzer/input/input.h"

/* Start it as all zeroes. */
struct qp_backlog {
	GQueue messages;
	uint64_t taken_ns; /* the time of the last one that was taken */
};

void qp_backlog_clear(struct qp_backlog *backlog);

/* Feeds the input the iterator's next messages, and keeps them. It finishes the input at the end.
 */
bt_message_iterator_next_status
qp_backlog_pull(struct qp_backlog *backlog, bt_message_iterator *upstream, struct qp_input *input);
/*
 * The oldest message if it lies no later than this time, or if too many wait. Otherwise NULL.
 * The caller gets its reference.
 */
const bt_message *qp_backlog_take(struct qp_backlog *backlog, uint64_t until_ns);
