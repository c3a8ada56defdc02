/* The sizes and timers of a session's channels. */
#pragma once
#include "runtime/recorder/lttng/session.h"

/* For all that the recorder writes. */
struct qp_channel_config qp_batches_config(const struct qp_session *session);
/* For the events that programs write themselves. */
struct qp_channel_config qp_events_config(const struct qp_session *session);
struct qp_channel_config qp_kernel_config(const struct qp_session *session);
/* Not a channel of events: LTTng takes the metadata's timer from one of this name. */
struct qp_channel_config qp_metadata_config(void);

/* Of a user-space channel, in bytes, on this machine. */
uint64_t qp_channel_config_memory(const struct qp_session *session,
				  struct qp_channel_config config);

/* The calls a second with which a flight recorder reaches back a minute. `buffer_size` may be 0. */
uint32_t qp_call_rate_for_history(uint64_t buffer_size);
