/* Turns babeltrace2 messages into models: one for each recording of each host. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "analyzer/model/model.h"

struct qp_input;
struct qp_host;

/* Called for each new model before its first record: the time to add observers. */
typedef void qp_prepare_model(void *data, struct qp_model *model);

/* `selection` is copied. It and `prepare` may be NULL. */
struct qp_input *qp_input_create(const struct qp_selection *selection, qp_prepare_model *prepare,
				 void *data);
void qp_input_destroy(struct qp_input *input); /* accepts NULL */
/* With one, which must outlive the reading, sampled stacks have their inlined functions. */
void qp_input_use_symbolizer(struct qp_input *input, struct qp_symbolizer *symbolizer);

/* Consumes the iterator's next messages, if any. They must be in order of time, as a muxer's. */
bt_message_iterator_next_status qp_input_pull(struct qp_input *input,
					      bt_message_iterator *upstream);
/* The same for one message, which stays the caller's. */
void qp_input_consume(struct qp_input *input, const bt_message *message);
void qp_input_finish(struct qp_input *input);
/* Once finished: fails if a --span is wrong or fits no event, and lists the events that are there.
 */
bool qp_input_check_spans(const struct qp_input *input, GError **error);

/* Of struct qp_model. */
const GPtrArray *qp_input_models(const struct qp_input *input);

/* For a reader that feeds each host by itself. */
struct qp_host *qp_input_host_of(struct qp_input *input, const bt_stream *stream);
/* Adds a model that no stream feeds. */
struct qp_model *qp_input_add_model(struct qp_input *input, const char *host_name);
