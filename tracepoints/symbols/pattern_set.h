/* The patterns that have matched something, as the hooks tell them to the recorder. */
#pragma once
#include <stdbool.h>

#include "tracepoints/module_key.h"
#include "tracepoints/packed/blocks.h"

#define QP_PATTERN_SET_WORDS 16

/* A bit for each hash of a pattern's text. If two share one, a warning is all that is missed. */
struct qp_pattern_set {
	uint64_t words[QP_PATTERN_SET_WORDS];
};

static inline uint32_t qp_pattern_bit(const char *text, size_t length)
{
	return (qp_module_key(text, length) >> 16) % (64 * QP_PATTERN_SET_WORDS);
}

static inline bool qp_pattern_set_has(const struct qp_pattern_set *set, uint32_t bit)
{
	return QP_LOAD(set->words[bit / 64]) >> bit % 64 & 1;
}

static inline void qp_pattern_set_add(struct qp_pattern_set *set, uint32_t bit)
{
	if (!qp_pattern_set_has(set, bit))
		__atomic_or_fetch(&set->words[bit / 64], UINT64_C(1) << bit % 64, __ATOMIC_RELEASE);
}

static inline void qp_pattern_set_merge(struct qp_pattern_set *to,
					const struct qp_pattern_set *from)
{
	for (size_t i = 0; i < QP_PATTERN_SET_WORDS; i++)
		to->words[i] |= QP_LOAD(from->words[i]);
}
