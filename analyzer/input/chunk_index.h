/*
 * The chunks of packed calls that a later reading of the same trace may pass over. Such a chunk
 * leaves nothing behind but a stack, which the next one begins by listing. So to a reading of a
 * range that begins after it, it makes no difference.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct qp_chunk_index;

/* A thread's stream of bytes, and where in it a chunk begins. */
struct qp_chunk_id {
	uint64_t stream, position;
};

struct qp_chunk_index *qp_chunk_index_create(void);
void qp_chunk_index_ref(struct qp_chunk_index *index);
void qp_chunk_index_unref(struct qp_chunk_index *index);

/* `next_ns` is when the next chunk begins. */
void qp_chunk_index_add(struct qp_chunk_index *index, struct qp_chunk_id chunk, uint64_t next_ns);
bool qp_chunk_index_may_skip(const struct qp_chunk_index *index, struct qp_chunk_id chunk,
			     uint64_t range_begin_ns);
