/* The writer for per-event recording: each entry and exit is an LTTng-UST tracepoint. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Emits the usual entry or exit. False, with nothing done, if it needs the general way. */
bool qp_event_writer_try_call(struct qp_thread *thread, uintptr_t function, bool is_exit);
