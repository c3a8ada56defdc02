#include "runtime/recorder/collector/output.h"

#include <string.h>

#include "runtime/hooks/arena.h"
#include "tracepoints/packed/fold.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/packed.h"

/* The names of a million functions; a program cannot make the recorder keep more. */
#define MAX_DEFINITIONS_SIZE ((size_t)128 << 20)

struct qp_output {
	GHashTable *definitions; /* of whole records, as strings */
	size_t definitions_size;
	struct qp_fold *fold;
	uint8_t copy[QP_ARENA_CHUNK_SIZE + 1];
};

struct qp_output *qp_output_create(void)
{
	struct qp_output *output = g_new0(struct qp_output, 1);
	output->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return output;
}

void qp_output_destroy(struct qp_output *output)
{
	g_hash_table_destroy(output->definitions);
	g_free(output->fold);
	g_free(output);
}

static void keep_definitions(struct qp_output *output, const uint8_t *at, const uint8_t *end)
{
	struct qp_packed_record record;
	while ((at = memchr(at, QP_PACKED_DEFINITION, (size_t)(end - at)))) {
		const uint8_t *next = qp_packed_parse_record(at, end, &record);
		if (!next || output->definitions_size > MAX_DEFINITIONS_SIZE)
			return;
		size_t size = (size_t)(next - at);
		if (g_hash_table_add(output->definitions, g_strndup((const char *)at, size)))
			output->definitions_size += size + 64;
		at = next;
	}
}

void qp_output_batch(struct qp_output *output, const struct qp_batch_header *header,
		     const uint8_t *bytes, size_t size, uint64_t min_duration_ns, uint64_t *rate)
{
	uint8_t *data = memcpy(output->copy, bytes, size);
	size_t data_size = size;
	keep_definitions(output, data, data + size);
	if (min_duration_ns) {
		output->fold = output->fold ? output->fold : g_new0(struct qp_fold, 1);
		size_t folded_size = qp_fold(output->fold, data, size, min_duration_ns, rate);
		data = folded_size ? output->fold->output : data;
		data_size = folded_size ? folded_size : size;
	}
	data[data_size] = '\0';
	lttng_ust_tracepoint(qprof_packed, batch, header, size,
			     qp_batch_checksum(header, data, data_size), (const char *)data);
}

void qp_output_process(const struct qp_process_block *process)
{
	lttng_ust_tracepoint(qprof_packed, process, process);
}

static void emit_definitions(GString *records)
{
	if (records->len)
		lttng_ust_tracepoint(qprof_packed, definitions,
				     qp_packed_checksum(records->str, records->len, 0), records->str);
	g_string_truncate(records, 0);
}

void qp_output_repeat_definitions(struct qp_output *output)
{
	g_autoptr(GString) records = g_string_new(NULL);
	GHashTableIter iterator;
	gpointer record;
	g_hash_table_iter_init(&iterator, output->definitions);
	while (g_hash_table_iter_next(&iterator, &record, NULL)) {
		g_string_append(records, record);
		if (records->len >= QP_ARENA_CHUNK_SIZE)
			emit_definitions(records);
	}
	emit_definitions(records);
}
