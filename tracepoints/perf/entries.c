#include "tracepoints/perf/entries.h"

/* An entry is a packed record whose numbers are these, and then its values. */
enum {
	TIME_STEP,
	CPU,
	FIRST_VALUE
};

G_STATIC_ASSERT(FIRST_VALUE + QP_ENTRY_VALUES <= QP_PACKED_MAX_NUMBERS);

void qp_entry_write(GString *batch, uint64_t *time_ns, const struct qp_entry *entry)
{
	uint64_t numbers[QP_PACKED_MAX_NUMBERS] = {
		[TIME_STEP] = entry->time_ns >= *time_ns ? (entry->time_ns - *time_ns) * 2
							 : (*time_ns - entry->time_ns) * 2 - 1,
		[CPU] = entry->cpu,
	};
	*time_ns = entry->time_ns;
	memcpy(numbers + FIRST_VALUE, entry->values, sizeof(entry->values));
	size_t count = G_N_ELEMENTS(numbers);
	while (count && !numbers[count - 1])
		count--;

	size_t length = batch->len;
	g_string_set_size(batch, length + QP_PACKED_RECORD_ROOM +
					 (entry->text ? qp_packed_text_size(entry->text) : 0));
	uint8_t *bytes = (uint8_t *)batch->str;
	g_string_truncate(batch,
			  qp_packed_put_record(bytes + length, (enum qp_packed_kind)entry->kind,
					       numbers, count, entry->text) -
				  bytes);
}

bool qp_entry_read(struct qp_entry_reader *reader, struct qp_entry *entry)
{
	struct qp_packed_record record;
	if (reader->at == reader->end || reader->damaged)
		return false;
	reader->at = qp_packed_parse_record(reader->at, reader->end, &record);
	reader->damaged = !reader->at;
	if (reader->damaged)
		return false;
	uint64_t step = record.numbers[TIME_STEP];
	reader->time_ns += step & 1 ? ~(step >> 1) : step >> 1;
	*entry = (struct qp_entry){ .kind = MIN(record.kind, QP_ENTRY_KINDS),
				    .cpu = MIN(record.numbers[CPU], UINT32_MAX),
				    .time_ns = reader->time_ns };
	memcpy(entry->values, record.numbers + FIRST_VALUE, sizeof(entry->values));
	if (record.text_size) {
		qp_packed_parse_text(&record, reader->text);
		entry->text = reader->text;
	}
	return true;
}
