/* Takes packed bytes apart. Any bytes at all are safe to pass. */
#pragma once
#include "tracepoints/packed/format.h"

struct qp_packed_record {
	uint64_t kind;
	uint64_t numbers[QP_PACKED_MAX_NUMBERS]; /* 0 where the record has none */
	size_t count;                            /* of the numbers that it has */
	const uint8_t *text;                     /* as it is encoded */
	size_t text_size;
};

/* Returns where the record ends, or NULL if no whole record begins at `at`. */
const uint8_t *qp_packed_parse_record(const uint8_t *at, const uint8_t *end,
				      struct qp_packed_record *record);
/* Decodes the record's text, cutting it to fit. */
void qp_packed_parse_text(const struct qp_packed_record *record,
			  char text[static QP_PACKED_MAX_TEXT]);

static inline uint32_t qp_packed_parse_slot(const uint8_t *enter)
{
	return (enter[0] & 31) << 6 | (enter[1] & 63);
}

static inline uint64_t qp_packed_parse_advance(const uint8_t *advance)
{
	return (advance[0] & 15) << 12 | (advance[1] & 63) << 6;
}

static inline uint64_t qp_packed_ticks_to_ns(uint64_t ticks, uint64_t rate)
{
	return (uint64_t)((unsigned __int128)ticks * rate >> QP_PACKED_RATE_SHIFT);
}

/* The time of the last event in the bytes of a chunk, or 0. */
uint64_t qp_packed_end_ns(const uint8_t *bytes, size_t size);

/* How many entries and exits the bytes hold. */
uint64_t qp_packed_count_events(const uint8_t *bytes, size_t size);

/* Finds damage; it is no defence against forgery. */
uint32_t qp_packed_checksum(const void *bytes, size_t size, uint64_t seed);
