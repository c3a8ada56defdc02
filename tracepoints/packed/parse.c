#include "tracepoints/packed/parse.h"

#include <string.h>

static const uint8_t *parse_number(const uint8_t *at, const uint8_t *end, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; at < end && *at >> 6 == 1 && shift < 64; shift += 5) {
		*number |= (uint64_t)(*at & 31) << shift;
		if (!(*at++ & QP_PACKED_MORE))
			return at;
	}
	return NULL;
}

const uint8_t *qp_packed_parse_record(const uint8_t *at, const uint8_t *end,
				      struct qp_packed_record *record)
{
	*record = (struct qp_packed_record){ 0 };
	if (at >= end || (*at != QP_PACKED_DEFINITION && *at != QP_PACKED_RECORD))
		return NULL;
	at = parse_number(at + 1, end, &record->kind);
	while (at && at < end && *at >= QP_PACKED_DIGIT) {
		size_t i = record->count++;
		uint64_t unknown;
		at = parse_number(at, end,
				  i < QP_PACKED_MAX_NUMBERS ? &record->numbers[i] : &unknown);
	}
	if (at && at < end && *at == QP_PACKED_TEXT) {
		record->text = ++at;
		while (at < end && *at >= ' ')
			at++;
		record->text_size = (size_t)(at - record->text);
	}
	return at && at < end && *at == QP_PACKED_RECORD_END ? at + 1 : NULL;
}

void qp_packed_parse_text(const struct qp_packed_record *record,
			  char text[static QP_PACKED_MAX_TEXT])
{
	size_t length = 0;
	for (size_t i = 0; i < record->text_size && length < QP_PACKED_MAX_TEXT - 1; i++) {
		uint8_t byte = record->text[i];
		if (byte == QP_PACKED_ESCAPE && i + 2 < record->text_size) {
			byte = record->text[i + 1] << 4 | (record->text[i + 2] & 15);
			i += 2;
		}
		text[length++] = (char)byte;
	}
	text[length] = '\0';
}

uint64_t qp_packed_end_ns(const uint8_t *bytes, size_t size)
{
	uint64_t anchor_ns = 0, rate = 0, ticks = 0;
	struct qp_packed_record record;
	for (const uint8_t *at = bytes, *end = bytes + size; at && at < end;) {
		if (*at >= QP_PACKED_DIGIT) {
			ticks += *at++ & 63;
		} else if (*at >= QP_PACKED_ENTER && end - at >= 3) {
			ticks += at[2] & 63;
			at += 3;
		} else if (*at >= QP_PACKED_ADVANCE && end - at >= 2) {
			ticks += qp_packed_parse_advance(at);
			at += 2;
		} else if ((at = qp_packed_parse_record(at, end, &record))) {
			ticks += record.kind == QP_PACKED_SKIP ? record.numbers[0] : 0;
			if (record.kind != QP_PACKED_ANCHOR)
				continue;
			anchor_ns = record.numbers[0];
			rate = record.numbers[1];
			ticks = 0;
		}
	}
	return anchor_ns + qp_packed_ticks_to_ns(ticks, rate);
}

uint64_t qp_packed_count_events(const uint8_t *bytes, size_t size)
{
	uint64_t count = 0;
	for (const uint8_t *at = bytes, *end = bytes + size; at && at < end;) {
		count += *at >= QP_PACKED_ENTER;
		if (*at == QP_PACKED_RECORD || *at == QP_PACKED_DEFINITION)
			at = memchr(at, QP_PACKED_RECORD_END, (size_t)(end - at));
		else if (*at >= QP_PACKED_ENTER && *at < QP_PACKED_DIGIT)
			at += 3;
		else
			at += *at >= QP_PACKED_ADVANCE && *at < QP_PACKED_ENTER ? 2 : 1;
	}
	return count;
}

/* Fletcher's two sums, over 64-bit words. */
uint32_t qp_packed_checksum(const void *bytes, size_t size, uint64_t seed)
{
	const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
	const uint8_t *at = bytes;
	uint64_t sum = seed, sum_of_sums = size, word;
	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		sum += word;
		sum_of_sums += sum;
	}
	word = 0;
	memcpy(&word, at, size);
	uint64_t mixed = (sum + word) * golden_ratio;
	return ((mixed ^ mixed >> 29) + sum_of_sums) * golden_ratio >> 32;
}
