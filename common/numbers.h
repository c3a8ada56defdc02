/* Arithmetic on times and counts. */
#pragma once
#include <stdint.h>

/* Orders for sorting. */
static inline int qp_smaller_first(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline int qp_larger_first(uint64_t a, uint64_t b)
{
	return qp_smaller_first(b, a);
}

static inline uint64_t qp_distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static inline int64_t qp_permille(uint64_t part, uint64_t whole)
{
	return whole ? (int64_t)((double)part * 1000 / (double)whole + 0.5) : 0;
}
