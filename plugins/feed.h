/* Passes upstream messages to the analyzer. */
#pragma once
#include "analyzer/input/input.h"

/*
 * Feeds one batch. The input is finished when the result is END, which it also is once every
 * model has passed the selection's end.
 */
bt_message_iterator_next_status qp_feed(bt_message_iterator *upstream, struct qp_input *input);
