/* Sends the chunks that a drain has found: each stream's in order, and many streams in parallel. */
#pragma once
#include "runtime/recorder/collector/traced_process.h"

struct qp_sender;

struct qp_sender *qp_sender_create(struct qp_emitter *emitter);
void qp_sender_destroy(struct qp_sender *sender);

/* Empties the array of struct qp_ready_chunk. Returns the number of bytes, once all are sent. */
uint64_t qp_sender_send(struct qp_sender *sender, GArray *ready);
