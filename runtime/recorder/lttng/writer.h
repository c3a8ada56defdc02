/* LTTng-UST inside the recorder: loads the providers, and fits the tracer to a bulk writer. */
#pragma once
#include "common/duration.h"
#include "common/error.h"

/* The channel's blocking timeout. The tracer counts each retry as 100 ms; ours take 1 ms. */
#define QP_WRITER_BLOCKING_NS (300 * QP_SECOND)
/* How often the daemon writes out the trace's metadata. */
#define QP_METADATA_PERIOD_NS (25 * QP_MS)

/* Registers with the daemon under that LTTNG_HOME. It starts threads: fork before it. */
bool qp_writer_load(const char *lttng_home, bool has_one_buffer, GError **error);
/* Has the metadata describe the events that only a program emits, before any program does. */
bool qp_writer_declare_function_events(GError **error);

/* Call it between drains. True if the last one gave up waiting for room, and dropped events. */
bool qp_writer_was_stalled(void);
