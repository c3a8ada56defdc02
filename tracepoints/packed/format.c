#include "tracepoints/packed/format.h"

static bool is_plain(char character)
{
	return character >= ' ' && character <= '~';
}

size_t qp_packed_text_size(const char *text)
{
	size_t size = 0;
	for (; *text; text++)
		size += is_plain(*text) ? 1 : 3;
	return size;
}

static uint8_t *put_text(uint8_t *at, const char *text)
{
	*at++ = QP_PACKED_TEXT;
	for (; *text; text++) {
		if (is_plain(*text)) {
			*at++ = *text;
			continue;
		}
		*at++ = QP_PACKED_ESCAPE;
		*at++ = QP_PACKED_DIGIT | (uint8_t)*text >> 4;
		*at++ = QP_PACKED_DIGIT | (*text & 15);
	}
	return at;
}

uint8_t *qp_packed_put_record(uint8_t *at, enum qp_packed_kind kind, const uint64_t *numbers,
			      size_t count, const char *text)
{
	bool is_definition = kind <= QP_PACKED_SYMBOL || kind == QP_PACKED_DROPPED;
	*at++ = is_definition ? QP_PACKED_DEFINITION : QP_PACKED_RECORD;
	at = qp_packed_put_number(at, kind);
	for (size_t i = 0; i < count; i++)
		at = qp_packed_put_number(at, numbers[i]);
	if (text)
		at = put_text(at, text);
	*at++ = QP_PACKED_RECORD_END;
	return at;
}

uint8_t *qp_packed_put_time(uint8_t *at, uint64_t ticks)
{
	if (ticks < QP_PACKED_LONG)
		return qp_packed_put_advance(at, ticks);
	return qp_packed_put_record(at, QP_PACKED_SKIP, QP_NUMBERS(ticks - ticks % QP_PACKED_SHORT),
				    NULL);
}
