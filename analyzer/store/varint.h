/* Numbers in as few bytes as they need, for what the store writes and reads back itself. */
#pragma once
#include <stdint.h>

#define QP_LARGEST_VARINT 10

static inline uint8_t *qp_varint_put(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static inline uint64_t qp_varint_take(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}
