/* The distribution of a function's durations, in bounded memory. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Percentiles are exact up to this many calls, and within 0.8% beyond. */
#define QP_EXACT_DURATIONS 128
#define QP_BUCKET_BITS 6
#define QP_BUCKETS (1 << QP_BUCKET_BITS)
#define QP_OCTAVES (64 - QP_BUCKET_BITS + 1)

/* All zeroes is an empty distribution. */
struct qp_durations {
	uint64_t count, sum_ns, min_ns, max_ns;
	uint64_t **octaves; /* QP_OCTAVES rows of QP_BUCKETS counts, each made when first needed */
	uint64_t *exact;    /* every value, until there are octaves */
	uint64_t untimed;   /* of `count`: calls that are in no other figure */
};

void qp_durations_clear(struct qp_durations *durations);
void qp_durations_add_many(struct qp_durations *durations, uint64_t ns, uint64_t count);
void qp_durations_merge(struct qp_durations *into, const struct qp_durations *from);
/* By nearest rank; 0 when empty. */
uint64_t qp_durations_percentile(const struct qp_durations *durations, unsigned percent);
/* The shortest has rank 1. */
uint64_t qp_durations_at_rank(const struct qp_durations *durations, uint64_t rank);
uint64_t qp_durations_sum_of_longest(const struct qp_durations *durations, uint64_t count);

static inline void qp_durations_add_untimed(struct qp_durations *durations, uint64_t count)
{
	durations->count += count;
	durations->untimed += count;
}

static inline uint64_t qp_durations_timed(const struct qp_durations *durations)
{
	return durations->count - durations->untimed;
}

static inline uint64_t qp_durations_mean(const struct qp_durations *durations)
{
	uint64_t timed = qp_durations_timed(durations);
	return timed ? durations->sum_ns / timed : 0;
}

static inline unsigned qp_durations_octave(uint64_t ns)
{
	return 63 - (unsigned)__builtin_clzll(ns | QP_BUCKETS / 2) - (QP_BUCKET_BITS - 1);
}

static inline unsigned qp_durations_bucket(uint64_t ns, unsigned octave)
{
	return (ns >> (octave - (octave > 0))) % QP_BUCKETS;
}

static inline void qp_durations_add(struct qp_durations *durations, uint64_t ns)
{
	unsigned octave = qp_durations_octave(ns);
	uint64_t *row = durations->octaves ? durations->octaves[octave] : NULL;
	if (__builtin_expect(!row || ns < durations->min_ns || ns > durations->max_ns, 0)) {
		qp_durations_add_many(durations, ns, 1);
		return;
	}
	row[qp_durations_bucket(ns, octave)]++;
	durations->count++;
	durations->sum_ns += ns;
}
