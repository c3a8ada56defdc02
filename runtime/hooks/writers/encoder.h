/* Puts packed bytes at a thread's cursor. The caller has made room for them. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* A record whose time does not matter. `text` may be NULL. */
void qp_encode(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
	       size_t count, const char *text);

/* Lets the time pass up to `thread->now`. */
void qp_encode_time(struct qp_thread *thread);
/* These happen at `thread->now`. */
void qp_encode_now(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		   size_t count);
void qp_encode_enter(struct qp_thread *thread, uint32_t slot);
void qp_encode_exit(struct qp_thread *thread);
void qp_encode_anchor(struct qp_thread *thread);
/* `thread->now` on the recording's clock. */
uint64_t qp_encoder_now_ns(const struct qp_thread *thread);

/* Says how many calls were excluded since this was last said, if any. */
void qp_encode_excluded(struct qp_thread *thread);
/* Points the cursor at memory of the thread's own, for want of a chunk. */
void qp_encoder_use_scratch(struct qp_thread *thread);
