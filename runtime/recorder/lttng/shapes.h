/* The sizes and timers of a session's channels. */
#pragma once
#include "runtime/recorder/lttng/session.h"

/* For all that the recorder writes. */
struct qp_channel_shape qp_batches_shape(const struct qp_session *session);
/* For the events that programs write themselves. */
struct qp_channel_shape qp_events_shape(const struct qp_session *session);
struct qp_channel_shape qp_kernel_shape(const struct qp_session *session);
/* Not a channel of events: LTTng takes the metadata's timer from one of this name. */
struct qp_channel_shape qp_metadata_shape(void);

/* In bytes, on this machine. */
uint64_t qp_shape_memory(struct qp_channel_shape shape);
