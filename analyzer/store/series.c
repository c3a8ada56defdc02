#include "analyzer/store/series.h"

#include <string.h>

#include "analyzer/store/varint.h"

#define CACHED_PAGES 251
/* A walk through a long series then reuses its memory, and leaves the other series their pages. */
#define CACHED_PAGES_OF_SERIES 4
#define NEAR_ITEMS 4
#define LARGEST_ITEM ((4 + QP_ITEM_VALUES) * QP_LARGEST_VARINT)
/* The count and the number of values share one number. */
#define VALUE_COUNT_BITS 4

struct qp_page {
	uint64_t offset, end_ns, subjects;
	uint32_t size;
};

static guint stored_pages(const struct qp_series *series)
{
	return series->pages ? series->pages->len : 0;
}

/* The offset of the last one holds only if it has been flushed. */
static struct qp_page page_at(const struct qp_series *series, guint number)
{
	if (number < stored_pages(series))
		return g_array_index(series->pages, struct qp_page, number);
	return (struct qp_page){ series->offset, series->end_ns, series->subjects, series->size };
}

void qp_series_flush(struct qp_series *series, struct qp_spill *spill)
{
	if (!series->capacity)
		return;
	g_autofree uint8_t *bytes = series->bytes;
	series->offset = qp_spill_append(spill, bytes, series->size);
	series->capacity = 0;
}

static void begin_page(struct qp_series *series, struct qp_spill *spill)
{
	struct qp_page page = page_at(series, stored_pages(series));
	if (series->capacity)
		page.offset = qp_spill_append(spill, series->bytes, series->size);
	else
		series->bytes = NULL;
	if (!series->pages)
		series->pages = g_array_new(FALSE, FALSE, sizeof(struct qp_page));
	g_array_append_val(series->pages, page);
	series->size = 0;
	series->subjects = 0;
}

/* Most threads have very few items, so a page starts as small as its first one. */
static void make_room(struct qp_series *series, struct qp_spill *spill, uint32_t size)
{
	if (series->size + size > QP_PAGE_SIZE || series->size > series->capacity)
		begin_page(series, spill);
	if (!series->capacity || series->size + size > series->capacity) {
		series->capacity = (uint16_t)MIN(2U * series->capacity + size, QP_PAGE_SIZE);
		series->bytes = g_realloc(series->bytes, series->capacity);
	}
}

void qp_series_append(struct qp_series *series, struct qp_spill *spill, struct qp_item *item)
{
	item->begin_ns = MAX(item->begin_ns, series->end_ns);
	item->end_ns = MAX(item->end_ns, item->begin_ns);
	unsigned value_count = item->value_count;
	while (value_count && !item->values[value_count - 1])
		value_count--;

	uint8_t bytes[LARGEST_ITEM];
	uint8_t *at = qp_varint_put(bytes, item->begin_ns - series->end_ns);
	at = qp_varint_put(at, item->end_ns - item->begin_ns);
	at = qp_varint_put(at, item->subject);
	at = qp_varint_put(at, item->count << VALUE_COUNT_BITS | value_count);
	for (unsigned i = 0; i < value_count; i++)
		at = qp_varint_put(at, item->values[i]);
	uint32_t size = (uint32_t)(at - bytes);
	make_room(series, spill, size);
	memcpy(series->bytes + series->size, bytes, size);
	series->size += size;
	series->end_ns = item->end_ns;
	series->subjects |= qp_subject_bit(item->subject);
	series->length += series->length < UINT32_MAX;
}

void qp_series_clear(struct qp_series *series)
{
	if (series->pages)
		g_array_unref(series->pages);
	if (series->capacity)
		g_free(series->bytes);
	*series = (struct qp_series){ 0 };
}

/* The first page that ends no earlier than this, or else the last. */
static guint find_page(const struct qp_series *series, uint64_t time_ns)
{
	guint low = 0;
	for (guint high = stored_pages(series); low < high;) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(series->pages, struct qp_page, middle).end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void qp_series_seek(struct qp_series_reader *reader, const struct qp_series *series,
		    const struct qp_spill *spill, uint64_t begin_ns, uint64_t end_ns,
		    uint64_t subjects)
{
	reader->series = series;
	reader->spill = spill;
	reader->begin_ns = begin_ns;
	reader->end_ns = end_ns;
	reader->subjects = subjects;
	reader->next_page = find_page(series, begin_ns);
	reader->at = reader->end = NULL;
}

static bool turn_page(struct qp_series_reader *reader)
{
	const struct qp_series *series = reader->series;
	while (reader->next_page <= stored_pages(series)) {
		guint number = reader->next_page++;
		struct qp_page page = page_at(series, number);
		uint64_t base_ns = number ? page_at(series, number - 1).end_ns : 0;
		bool is_in_memory = number == stored_pages(series) && series->capacity;
		if (base_ns > reader->end_ns)
			break;
		if (!(page.subjects & reader->subjects))
			continue;
		if (!is_in_memory &&
		    !qp_spill_read(reader->spill, page.offset, reader->bytes, page.size))
			break;
		reader->at = is_in_memory ? series->bytes : reader->bytes;
		reader->end = reader->at + page.size;
		reader->item.end_ns = base_ns;
		return true;
	}
	return false;
}

bool qp_series_next(struct qp_series_reader *reader)
{
	struct qp_item *item = &reader->item;
	do {
		if (reader->at == reader->end && !turn_page(reader))
			return false;
		const uint8_t *at = reader->at;
		item->begin_ns = item->end_ns + qp_varint_take(&at);
		item->end_ns = item->begin_ns + qp_varint_take(&at);
		item->subject = qp_varint_take(&at);
		uint64_t counts = qp_varint_take(&at);
		item->count = counts >> VALUE_COUNT_BITS;
		item->value_count = counts % (1 << VALUE_COUNT_BITS);
		memset(item->values, 0, sizeof(item->values));
		for (unsigned i = 0; i < item->value_count; i++)
			item->values[i] = qp_varint_take(&at);
		reader->at = at;
	} while (item->end_ns < reader->begin_ns);
	return item->begin_ns <= reader->end_ns;
}

struct cached_page {
	const struct qp_series *series;
	guint number;
	GArray *items;
	guint latest; /* the item that was found last; the next look-up mostly lies just after it */
};

struct qp_page_cache {
	const struct qp_spill *spill;
	struct cached_page pages[CACHED_PAGES];
};

struct qp_page_cache *qp_page_cache_create(const struct qp_spill *spill)
{
	struct qp_page_cache *cache = g_new0(struct qp_page_cache, 1);
	cache->spill = spill;
	return cache;
}

void qp_page_cache_destroy(struct qp_page_cache *cache)
{
	for (size_t i = 0; i < CACHED_PAGES; i++)
		g_clear_pointer(&cache->pages[i].items, g_array_unref);
	g_free(cache);
}

static struct cached_page *decode_page(struct qp_page_cache *cache, const struct qp_series *series,
				       guint number)
{
	struct cached_page *page =
		&cache->pages[(GPOINTER_TO_SIZE(series) + number % CACHED_PAGES_OF_SERIES) %
			      CACHED_PAGES];
	if (page->series == series && page->number == number)
		return page;
	if (!page->items)
		page->items = g_array_new(FALSE, FALSE, sizeof(struct qp_item));
	*page = (struct cached_page){ series, number, g_array_set_size(page->items, 0), 0 };
	struct qp_series_reader reader;
	qp_series_seek(&reader, series, cache->spill, 0, UINT64_MAX, UINT64_MAX);
	reader.next_page = number;
	while (qp_series_next(&reader)) {
		g_array_append_val(page->items, reader.item);
		if (reader.at == reader.end)
			break;
	}
	return page;
}

/* The first item that ends after this time, or else the page's length. */
static guint find_item(const struct cached_page *page, uint64_t time_ns)
{
	const struct qp_item *items = (const struct qp_item *)(const void *)page->items->data;
	guint low = page->latest, high = page->items->len;
	if (low && items[low - 1].end_ns > time_ns)
		low = 0;
	for (guint near = MIN(low + NEAR_ITEMS, high); low < near; low++)
		if (items[low].end_ns > time_ns)
			return low;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct qp_item *qp_series_cut(struct qp_page_cache *cache, const struct qp_series *series,
				    struct qp_interval *piece)
{
	if (!series || series->end_ns <= piece->begin_ns)
		return NULL;
	struct cached_page *page =
		decode_page(cache, series, find_page(series, piece->begin_ns + 1));
	const GArray *items = page->items;
	guint low = page->latest = find_item(page, piece->begin_ns);
	if (low == items->len)
		return NULL;
	const struct qp_item *item = &g_array_index(items, struct qp_item, low);
	bool covers = item->begin_ns <= piece->begin_ns;
	piece->end_ns = MIN(piece->end_ns, covers ? item->end_ns : item->begin_ns);
	return covers ? item : NULL;
}
