/*
 * Writes a thread's packed bytes. Every event is qp_stream_prepare(), writes, qp_stream_commit().
 * With no chunk they go to scratch memory, and from there out as one event, or nowhere.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* Kept free at a chunk's end, for the records that keep time and those that close it. */
#define QP_STREAM_SLACK 512

/* Reads the clock and makes room. It may begin a new chunk, in which no slot is defined. */
void qp_stream_prepare(struct qp_thread *thread, size_t room);
/* Only reads the clock: what follows must fit in the slack, and end the chunk or the recording. */
void qp_stream_read_clock(struct qp_thread *thread);
void qp_stream_commit(struct qp_thread *thread);

/* A record whose time does not matter, and one at the time that was last read. */
void qp_stream_write(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		     size_t count, const char *text);
void qp_stream_write_now(struct qp_thread *thread, enum qp_packed_kind kind,
			 const uint64_t *numbers, size_t count);
void qp_stream_write_enter(struct qp_thread *thread, uint32_t slot);
void qp_stream_write_exit(struct qp_thread *thread);
/* All three steps. */
void qp_stream_record(struct qp_thread *thread, enum qp_packed_kind kind, const uint64_t *numbers,
		      size_t count);
/* Once for each thread and recording. */
void qp_stream_note(struct qp_thread *thread, enum qp_packed_note note);

/* Says which stack runs and what is open on it. */
void qp_stream_restate(struct qp_thread *thread);
void qp_stream_write_context(struct qp_thread *thread);
/* Of the time that was last read. */
uint64_t qp_stream_now_ns(const struct qp_thread *thread);

void qp_stream_use_scratch(struct qp_thread *thread);
/* Brings the time, the states and the name up to date, as before an exit. */
void qp_stream_flush(struct qp_thread *thread);
/* After a jump out of a signal handler left a hook half done. */
void qp_stream_recover(struct qp_thread *thread);
