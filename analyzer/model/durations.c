#include "analyzer/model/durations.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"

void qp_durations_clear(struct qp_durations *durations)
{
	for (unsigned octave = 0; durations->octaves && octave < QP_OCTAVES; octave++)
		g_free(durations->octaves[octave]);
	g_free(durations->octaves);
	g_free(durations->exact);
	*durations = (struct qp_durations){ 0 };
}

static uint64_t *row_of(struct qp_durations *durations, unsigned octave)
{
	if (!durations->octaves[octave])
		durations->octaves[octave] = g_new0(uint64_t, QP_BUCKETS);
	return durations->octaves[octave];
}

static void count_in_bucket(struct qp_durations *durations, uint64_t ns, uint64_t count)
{
	unsigned octave = qp_durations_octave(ns);
	row_of(durations, octave)[qp_durations_bucket(ns, octave)] += count;
}

static void switch_to_buckets(struct qp_durations *durations)
{
	if (durations->octaves)
		return;
	durations->octaves = g_new0(uint64_t *, QP_OCTAVES);
	for (uint64_t i = 0; i < qp_durations_timed(durations); i++)
		count_in_bucket(durations, durations->exact[i], 1);
	g_clear_pointer(&durations->exact, g_free);
}

static void widen(struct qp_durations *durations, uint64_t min_ns, uint64_t max_ns)
{
	durations->min_ns = qp_durations_timed(durations) ? MIN(durations->min_ns, min_ns) : min_ns;
	durations->max_ns = MAX(durations->max_ns, max_ns);
}

void qp_durations_add_many(struct qp_durations *durations, uint64_t ns, uint64_t count)
{
	if (!count)
		return;
	uint64_t timed = qp_durations_timed(durations);
	if (durations->octaves || count > QP_EXACT_DURATIONS - timed) {
		switch_to_buckets(durations);
		count_in_bucket(durations, ns, count);
	} else {
		durations->exact = g_renew(uint64_t, durations->exact, timed + count);
		for (uint64_t i = 0; i < count; i++)
			durations->exact[timed + i] = ns;
	}
	widen(durations, ns, ns);
	durations->count += count;
	durations->sum_ns += ns * count;
}

void qp_durations_merge(struct qp_durations *into, const struct qp_durations *from)
{
	uint64_t sum_ns = into->sum_ns + from->sum_ns;
	if (from->octaves) {
		switch_to_buckets(into);
		for (unsigned octave = 0; octave < QP_OCTAVES; octave++)
			for (unsigned i = 0; from->octaves[octave] && i < QP_BUCKETS; i++)
				row_of(into, octave)[i] += from->octaves[octave][i];
		widen(into, from->min_ns, from->max_ns);
		into->count += qp_durations_timed(from);
	} else {
		for (uint64_t i = 0; i < qp_durations_timed(from); i++)
			qp_durations_add_many(into, from->exact[i], 1);
	}
	qp_durations_add_untimed(into, from->untimed);
	into->sum_ns = sum_ns;
}

static int compare_values(const void *left, const void *right)
{
	return qp_smaller_first(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t bucket_middle(unsigned octave, unsigned bucket)
{
	if (octave == 0)
		return bucket;
	uint64_t width = UINT64_C(1) << (octave - 1);
	return (QP_BUCKETS + bucket) * width + width / 2;
}

uint64_t qp_durations_percentile(const struct qp_durations *durations, unsigned percent)
{
	return qp_durations_at_rank(durations,
				    (qp_durations_timed(durations) * percent + 99) / 100);
}

uint64_t qp_durations_sum_of_longest(const struct qp_durations *durations, uint64_t count)
{
	uint64_t timed = qp_durations_timed(durations), sum_ns = 0;
	count = MIN(count, timed);
	for (uint64_t i = 0; !durations->octaves && i < count; i++)
		sum_ns += qp_durations_at_rank(durations, timed - i);
	for (unsigned octave = QP_OCTAVES; durations->octaves && count && octave--;) {
		for (unsigned i = QP_BUCKETS; durations->octaves[octave] && i--;) {
			uint64_t taken = MIN(count, durations->octaves[octave][i]);
			sum_ns += taken * CLAMP(bucket_middle(octave, i), durations->min_ns,
						durations->max_ns);
			count -= taken;
		}
	}
	return sum_ns;
}

uint64_t qp_durations_at_rank(const struct qp_durations *durations, uint64_t rank)
{
	uint64_t timed = qp_durations_timed(durations);
	if (!timed)
		return 0;
	rank = CLAMP(rank, 1, timed);
	if (!durations->octaves) {
		uint64_t sorted[QP_EXACT_DURATIONS];
		memcpy(sorted, durations->exact, timed * sizeof(*sorted));
		qsort(sorted, timed, sizeof(*sorted), compare_values);
		return sorted[rank - 1];
	}
	uint64_t seen = 0;
	for (unsigned octave = 0; octave < QP_OCTAVES; octave++) {
		for (unsigned i = 0; durations->octaves[octave] && i < QP_BUCKETS; i++) {
			seen += durations->octaves[octave][i];
			if (seen >= rank)
				return CLAMP(bucket_middle(octave, i), durations->min_ns,
					     durations->max_ns);
		}
	}
	return durations->max_ns;
}
