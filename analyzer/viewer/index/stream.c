#include "analyzer/viewer/index/stream.h"

#define LARGEST_NUMBER 10
#define LARGEST_ITEM ((4 + QP_ITEM_VALUES) * LARGEST_NUMBER)
/* The count and the number of values share one number. */
#define VALUE_COUNT_BITS 4

static uint8_t *put(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static uint64_t take(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

static void make_room(struct qp_stream *stream, struct qp_store *store)
{
	if (stream->capacity < QP_PAGE_SIZE) {
		stream->capacity = MIN(MAX(2 * stream->capacity, LARGEST_ITEM), QP_PAGE_SIZE);
		stream->last_bytes = g_realloc(stream->last_bytes, stream->capacity);
		return;
	}
	if (!stream->pages)
		stream->pages = g_array_new(FALSE, FALSE, sizeof(struct qp_page));
	stream->last.offset = qp_store_append(store, stream->last_bytes, stream->last.size);
	g_array_append_val(stream->pages, stream->last);
	stream->last =
		(struct qp_page){ .base_ns = stream->last.end_ns, .end_ns = stream->last.end_ns };
}

void qp_stream_append(struct qp_stream *stream, struct qp_store *store, const struct qp_item *item)
{
	struct qp_page *page = &stream->last;
	while (page->size + LARGEST_ITEM > stream->capacity)
		make_room(stream, store);
	unsigned value_count = item->value_count;
	while (value_count && !item->values[value_count - 1])
		value_count--;

	uint8_t *at = put(stream->last_bytes + page->size, item->begin_ns - page->end_ns);
	at = put(at, item->end_ns - item->begin_ns);
	at = put(at, item->subject);
	at = put(at, item->count << VALUE_COUNT_BITS | value_count);
	for (unsigned i = 0; i < value_count; i++)
		at = put(at, item->values[i]);
	page->size = (uint32_t)(at - stream->last_bytes);
	page->end_ns = item->end_ns;
	page->subjects |= qp_subject_bit(item->subject);
	stream->length++;
}

void qp_stream_clear(struct qp_stream *stream)
{
	if (stream->pages)
		g_array_unref(stream->pages);
	g_free(stream->last_bytes);
	*stream = (struct qp_stream){ 0 };
}

static guint stored_pages(const struct qp_stream *stream)
{
	return stream->pages ? stream->pages->len : 0;
}

void qp_stream_seek(struct qp_stream_reader *reader, const struct qp_stream *stream,
		    const struct qp_store *store, uint64_t begin_ns, uint64_t end_ns,
		    uint64_t subjects)
{
	guint low = 0;
	for (guint high = stored_pages(stream); low < high;) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(stream->pages, struct qp_page, middle).end_ns < begin_ns)
			low = middle + 1;
		else
			high = middle;
	}
	reader->stream = stream;
	reader->store = store;
	reader->begin_ns = begin_ns;
	reader->end_ns = end_ns;
	reader->subjects = subjects;
	reader->next_page = low;
	reader->at = reader->end = NULL;
}

static bool turn_page(struct qp_stream_reader *reader)
{
	const struct qp_stream *stream = reader->stream;
	while (reader->next_page <= stored_pages(stream)) {
		guint number = reader->next_page++;
		bool is_last = number == stored_pages(stream);
		const struct qp_page *page =
			is_last ? &stream->last
				: &g_array_index(stream->pages, struct qp_page, number);
		if (page->base_ns > reader->end_ns)
			break;
		if (!(page->subjects & reader->subjects))
			continue;
		if (!is_last &&
		    !qp_store_read(reader->store, page->offset, reader->bytes, page->size))
			break;
		reader->at = is_last ? stream->last_bytes : reader->bytes;
		reader->end = reader->at + page->size;
		reader->item.end_ns = page->base_ns;
		return true;
	}
	return false;
}

bool qp_stream_next(struct qp_stream_reader *reader)
{
	struct qp_item *item = &reader->item;
	do {
		if (reader->at == reader->end && !turn_page(reader))
			return false;
		const uint8_t *at = reader->at;
		item->begin_ns = item->end_ns + take(&at);
		item->end_ns = item->begin_ns + take(&at);
		item->subject = take(&at);
		uint64_t counts = take(&at);
		item->count = counts >> VALUE_COUNT_BITS;
		item->value_count = counts % (1 << VALUE_COUNT_BITS);
		for (unsigned i = 0; i < item->value_count; i++)
			item->values[i] = take(&at);
		reader->at = at;
	} while (item->end_ns < reader->begin_ns);
	return item->begin_ns <= reader->end_ns;
}
