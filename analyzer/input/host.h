/* Feeds one model from the messages of one recording of one host, which come in order of time. */
#pragma once
#include "analyzer/input/dialect.h"

/* Takes the model. */
struct qp_host *qp_host_create(struct qp_model *model);
void qp_host_destroy(struct qp_host *host);

struct qp_model *qp_host_model(const struct qp_host *host);
/* NULL unless the selection has spans. */
const struct qp_event_list *qp_host_event_list(const struct qp_host *host);

void qp_host_consume(struct qp_host *host, const bt_message *message);
/* The stream breaks off after its last message. */
void qp_host_lose_stream(struct qp_host *host, const bt_stream *stream);
void qp_host_finish(struct qp_host *host);
/* Lets go of babeltrace2's objects; the model stays. */
void qp_host_release_streams(struct qp_host *host);
