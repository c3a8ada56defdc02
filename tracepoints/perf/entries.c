#include "tracepoints/perf/entries.h"

#define QP_NUMBER_MAX_SIZE 11
#define MOST_NUMBERS (4 + QP_ENTRY_VALUES + QP_ENTRY_TEXT_SIZE)

static const struct shape {
	int values;
	bool has_text;
} shapes[QP_ENTRY_KINDS] = {
	[QP_ENTRY_THREAD] = { 2, true },          [QP_ENTRY_ALIAS] = { 4, false },
	[QP_ENTRY_SWITCH] = { 5, false },         [QP_ENTRY_SWITCH_OUT] = { 2, false },
	[QP_ENTRY_SWITCH_IN] = { 1, false },      [QP_ENTRY_WAKE] = { 3, false },
	[QP_ENTRY_MIGRATE] = { 3, false },        [QP_ENTRY_FORK] = { 1, false },
	[QP_ENTRY_EXEC] = { 2, false },           [QP_ENTRY_INTERRUPT_ENTER] = { 2, true },
	[QP_ENTRY_INTERRUPT_EXIT] = { 2, false }, [QP_ENTRY_SYSCALL_ENTER] = { 1, true },
	[QP_ENTRY_SYSCALL_EXIT] = { 1, false },   [QP_ENTRY_LOSS] = { 2, false },
};

static char *qp_number_put(char *at, uint64_t number)
{
	for (; number >= 63; number >>= 6)
		*at++ = (char)(64 | (number & 63));
	*at++ = (char)(number + 1);
	return at;
}

static bool qp_number_get(const char **at, const char *end, uint64_t *number)
{
	for (int shift = 0; *at < end && shift <= 66; shift += 6) {
		unsigned byte = (unsigned char)*(*at)++;
		if (shift < 64)
			*number |= (uint64_t)(byte & 64 ? byte & 63 : byte - 1) << shift;
		if (byte < 64)
			return true;
	}
	return false;
}

static char *put_text(char *at, const char *text)
{
	size_t length = text ? strnlen(text, QP_ENTRY_TEXT_SIZE - 1) : 0;
	at = qp_number_put(at, length);
	for (size_t i = 0; i < length; i++)
		at = qp_number_put(at, (unsigned char)text[i]);
	return at;
}

void qp_entry_write(GString *batch, uint64_t *time_ns, const struct qp_entry *entry)
{
	char bytes[MOST_NUMBERS * QP_NUMBER_MAX_SIZE];
	char *at = qp_number_put(bytes, entry->kind);
	at = qp_number_put(at, entry->cpu);
	at = qp_number_put(at, entry->time_ns >= *time_ns ? (entry->time_ns - *time_ns) * 2
							  : (*time_ns - entry->time_ns) * 2 - 1);
	*time_ns = entry->time_ns;
	for (int i = 0; i < shapes[entry->kind].values; i++)
		at = qp_number_put(at, entry->values[i]);
	if (shapes[entry->kind].has_text)
		at = put_text(at, entry->text);
	g_string_append_len(batch, bytes, at - bytes);
}

static uint64_t take(struct qp_entry_reader *reader, uint64_t most)
{
	uint64_t number = 0;
	if (qp_number_get(&reader->at, reader->end, &number) && number <= most)
		return number;
	reader->damaged = true;
	return 0;
}

static const char *take_text(struct qp_entry_reader *reader)
{
	size_t length = take(reader, QP_ENTRY_TEXT_SIZE - 1);
	for (size_t i = 0; i < length; i++)
		reader->text[i] = (char)take(reader, UINT8_MAX);
	reader->text[length] = '\0';
	return length ? reader->text : NULL;
}

bool qp_entry_read(struct qp_entry_reader *reader, struct qp_entry *entry)
{
	if (reader->at == reader->end || reader->damaged)
		return false;
	*entry = (struct qp_entry){ .kind = take(reader, QP_ENTRY_KINDS - 1) };
	entry->cpu = take(reader, UINT16_MAX);
	uint64_t step = take(reader, UINT64_MAX);
	reader->time_ns += step & 1 ? ~(step >> 1) : step >> 1;
	entry->time_ns = reader->time_ns;
	for (int i = 0; i < shapes[entry->kind].values; i++)
		entry->values[i] = take(reader, UINT64_MAX);
	if (shapes[entry->kind].has_text)
		entry->text = take_text(reader);
	return !reader->damaged;
}
