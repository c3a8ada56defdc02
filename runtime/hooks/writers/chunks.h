/*
 * What the writers to a recorder and to a file share: events as packed bytes, in chunks that each
 * decode alone. With no chunk to be had, the stream is in a gap, and events are dropped and
 * counted.
 */
#pragma once
#include "runtime/hooks/writers/stream.h"

/* Kept free at a chunk's end, for the records that keep time and those that close it. */
#define QP_CHUNK_SLACK 512

/* Members of struct qp_writer. */
void qp_chunks_enter(struct qp_thread *thread, uintptr_t function);
void qp_chunks_exit(struct qp_thread *thread, uintptr_t function);
void qp_chunks_annotate(struct qp_thread *thread, const struct qp_action *action);
bool qp_chunks_define_module(struct qp_thread *thread, const struct qp_module *module);
bool qp_chunks_define_symbol(struct qp_thread *thread, const struct qp_module *module,
			     uint64_t offset, const char *name);
void qp_chunks_commit(struct qp_thread *thread);

/* Where the open chunk's slack begins. The thread's own limit is lower once the chunk is old. */
uint8_t *qp_chunks_limit(const struct qp_thread *thread);
/* Closes the open chunk and begins one that has `room` bytes free. False if there is none. */
bool qp_chunks_begin_next(struct qp_thread *thread, size_t room);
/* Does nothing if no chunk is open. `flags` are of enum qp_batch_flag. */
void qp_chunks_close(struct qp_thread *thread, uint32_t flags);

void qp_chunks_begin_gap(struct qp_thread *thread);
/* Tries for a chunk. Either way, `room` bytes fit afterwards. */
bool qp_chunks_end_gap(struct qp_thread *thread, size_t room);
/* The same, but it tries only every few milliseconds. */
void qp_chunks_make_room_in_gap(struct qp_thread *thread, size_t room);
