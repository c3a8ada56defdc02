/* Items in order of time, packed into pages that can be found by time. */
#pragma once
#include "analyzer/viewer/index/store.h"

#define QP_ITEM_VALUES 10
#define QP_PAGE_SIZE 2048

/* One thing that happened, or a run of things too small to tell apart. */
struct qp_item {
	uint64_t begin_ns, end_ns;
	uint64_t subject; /* of a run: that of its longest part */
	uint64_t count;   /* 0 unless it is a run, whose one value is the time its parts cover */
	unsigned value_count;
	uint64_t values[QP_ITEM_VALUES];
};

/* A set of subjects, which may seem to hold others too. */
static inline uint64_t qp_subject_bit(uint64_t subject)
{
	return UINT64_C(1) << (subject % 64);
}

struct qp_page {
	uint64_t offset, base_ns, end_ns, subjects;
	uint32_t size;
};

/* All zeroes is empty. */
struct qp_stream {
	GArray *pages; /* those in the store, or NULL */
	struct qp_page last;
	uint8_t *last_bytes;
	uint32_t capacity;
	uint64_t length;
};

/* It must not begin before the previous one's end. */
void qp_stream_append(struct qp_stream *stream, struct qp_store *store, const struct qp_item *item);
void qp_stream_clear(struct qp_stream *stream);

struct qp_stream_reader {
	const struct qp_stream *stream;
	const struct qp_store *store;
	uint64_t begin_ns, end_ns, subjects;
	guint next_page;
	const uint8_t *at, *end;
	struct qp_item item;
	uint8_t bytes[QP_PAGE_SIZE];
};

/* Reads the items that touch a range, skipping pages that have none of the subjects. */
void qp_stream_seek(struct qp_stream_reader *reader, const struct qp_stream *stream,
		    const struct qp_store *store, uint64_t begin_ns, uint64_t end_ns,
		    uint64_t subjects);
/* Sets `item`. False at the end. */
bool qp_stream_next(struct qp_stream_reader *reader);
