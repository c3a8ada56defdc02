/* The per-event route: each entry and exit is an LTTng-UST tracepoint. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Before each event: notices a session that started or stopped, and repeats what it may lack. */
void qp_events_poll(struct qp_thread *thread);
void qp_events_begin_era(struct qp_thread *thread);
void qp_events_describe_thread(struct qp_thread *thread);

/* `depth` counts the calls that are open before the event. */
void qp_events_emit_call(struct qp_thread *thread, uintptr_t function, bool is_exit,
			 uint32_t depth);
/* The usual entry or exit, whole. False, with nothing done, if it needs the general way. */
bool qp_events_try_plain_call(struct qp_thread *thread, uintptr_t function, bool is_exit,
			      uintptr_t sp);
