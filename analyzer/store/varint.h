/* Numbers in as few bytes as they need, for what the store writes and reads back itself. */
#pragma once
#include <stdint.h>

#define QP_LARGEST_VARINT 10

/* Most numbers take one byte or two, so both functions do those without a loop. */
static inline uint8_t *qp_varint_put(uint8_t *at, uint64_t number)
{
	if (number < 0x80) {
		*at = (uint8_t)number;
		return at + 1;
	}
	*at++ = (uint8_t)(number | 0x80);
	for (number >>= 7; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static inline uint64_t qp_varint_take(const uint8_t **at)
{
	uint64_t number = *(*at)++;
	if (number < 0x80)
		return number;
	/* Each byte also takes away the mark of the one before it. */
	uint64_t byte = *(*at)++;
	number += (byte - 1) << 7;
	for (unsigned shift = 14; byte >= 0x80; shift += 7) {
		byte = *(*at)++;
		number += (byte - 1) << shift;
	}
	return number;
}
