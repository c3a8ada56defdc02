/*
 * Items in order of time, packed into pages that can be found by time. Items never overlap. Only
 * the table of pages stays in memory, and the last page until the series is flushed.
 */
#pragma once
#include "analyzer/store/spill.h"

#define QP_ITEM_VALUES 13
#define QP_PAGE_SIZE 2048

struct qp_interval {
	uint64_t begin_ns, end_ns;
};

static inline uint64_t qp_interval_length(struct qp_interval interval)
{
	return interval.end_ns - interval.begin_ns;
}

static inline bool qp_interval_is_empty(struct qp_interval interval)
{
	return interval.begin_ns >= interval.end_ns;
}

/* One thing that happened, or a run of things too small to tell apart. */
struct qp_item {
	uint64_t begin_ns, end_ns;
	uint64_t subject; /* of a run: that of its longest part */
	uint64_t count;   /* 0 unless it is a run, whose one value is the time its parts cover */
	unsigned value_count; /* in an item that was read, the later values are 0 */
	uint64_t values[QP_ITEM_VALUES];
};

/* A set of subjects, which may seem to hold others too. */
static inline uint64_t qp_subject_bit(uint64_t subject)
{
	return UINT64_C(1) << (subject % 64);
}

/* All zeroes is empty. Each thread has several, so it is kept small. */
struct qp_series {
	GArray *pages;   /* all but the last, or NULL */
	uint32_t length; /* in items; it stops at its largest value */

	/* The last page. With a size but no capacity, it is in the spill. */
	uint16_t size, capacity;
	union {
		uint8_t *bytes;
		uint64_t offset;
	};
	uint64_t end_ns, subjects;
};

/* Changes an item that begins before the previous one's end, so that it does not. */
void qp_series_append(struct qp_series *series, struct qp_spill *spill, struct qp_item *item);
/* Moves the last page to the spill, for a series that is unlikely to grow. It still may. */
void qp_series_flush(struct qp_series *series, struct qp_spill *spill);
void qp_series_clear(struct qp_series *series);

struct qp_series_reader {
	const struct qp_series *series;
	const struct qp_spill *spill;
	uint64_t begin_ns, end_ns, subjects;
	guint next_page;
	const uint8_t *at, *end;
	struct qp_item item;
	uint8_t bytes[QP_PAGE_SIZE];
};

/* Reads the items that touch a range, skipping pages that have none of the subjects. */
void qp_series_seek(struct qp_series_reader *reader, const struct qp_series *series,
		    const struct qp_spill *spill, uint64_t begin_ns, uint64_t end_ns,
		    uint64_t subjects);
/* Sets `item`. False at the end. */
bool qp_series_next(struct qp_series_reader *reader);

/* Keeps the pages that it decoded last, for looking up many times that lie close together. */
struct qp_page_cache;

struct qp_page_cache *qp_page_cache_create(const struct qp_spill *spill);
void qp_page_cache_destroy(struct qp_page_cache *cache);
typedef struct qp_page_cache qp_page_cache;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_page_cache, qp_page_cache_destroy)

/*
 * Shortens an interval to its first piece: as much as one item covers, or none does. Returns that
 * item, which is valid until the next call, or NULL. `series` may be NULL.
 */
const struct qp_item *qp_series_cut(struct qp_page_cache *cache, const struct qp_series *series,
				    struct qp_interval *piece);
