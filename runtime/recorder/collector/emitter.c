#include "runtime/recorder/collector/emitter.h"

#include <string.h>

#include "runtime/hooks/arena.h"
#include "tracepoints/packed/fold.h"

#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "tracepoints/recorder/packed.h"

/* The names of a million functions; a program cannot make the recorder keep more. */
#define MAX_DEFINITIONS_SIZE ((size_t)128 << 20)
#define ENTRY_OVERHEAD 64
#define MAX_MODULES_SIZE 2048

struct qp_emitter {
	GHashTable *definitions; /* of whole records, as strings */
	size_t definitions_size;
	GString *modules;
	struct qp_fold *fold;
	uint8_t copy[QP_ARENA_CHUNK_SIZE + 1];
};

struct qp_emitter *qp_emitter_create(void)
{
	struct qp_emitter *emitter = g_new0(struct qp_emitter, 1);
	emitter->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	emitter->modules = g_string_new(NULL);
	return emitter;
}

void qp_emitter_destroy(struct qp_emitter *emitter)
{
	g_hash_table_destroy(emitter->definitions);
	g_string_free(emitter->modules, TRUE);
	g_free(emitter->fold);
	g_free(emitter);
}

static void keep_definitions(struct qp_emitter *emitter, const uint8_t *at, const uint8_t *end)
{
	struct qp_packed_record record;
	while ((at = memchr(at, QP_PACKED_DEFINITION, (size_t)(end - at)))) {
		const uint8_t *next = qp_packed_parse_record(at, end, &record);
		if (!next || emitter->definitions_size > MAX_DEFINITIONS_SIZE)
			return;
		size_t size = (size_t)(next - at);
		bool is_new =
			g_hash_table_add(emitter->definitions, g_strndup((const char *)at, size));
		emitter->definitions_size += is_new ? size + ENTRY_OVERHEAD : 0;
		if (is_new && record.kind == QP_PACKED_MODULE &&
		    emitter->modules->len + size <= MAX_MODULES_SIZE)
			g_string_append_len(emitter->modules, (const char *)at, (gssize)size);
		at = next;
	}
}

void qp_emitter_batch(struct qp_emitter *emitter, const struct qp_batch_header *header,
		      const uint8_t *bytes, size_t size, uint64_t min_duration_ns, uint64_t *rate)
{
	uint8_t *data = memcpy(emitter->copy, bytes, size);
	size_t data_size = size;
	keep_definitions(emitter, data, data + size);
	if (min_duration_ns) {
		emitter->fold = emitter->fold ? emitter->fold : g_new0(struct qp_fold, 1);
		size_t folded_size = qp_fold(emitter->fold, data, size, min_duration_ns, rate);
		data = folded_size ? emitter->fold->output : data;
		data_size = folded_size ? folded_size : size;
	}
	data[data_size] = '\0';
	lttng_ust_tracepoint(qprof_packed, batch, header, size,
			     qp_batch_checksum(header, data, data_size), (const char *)data);
}

void qp_emitter_process(const struct qp_process_block *process)
{
	lttng_ust_tracepoint(qprof_packed, process, process);
}

static void emit_definitions(const GString *records)
{
	if (records->len)
		lttng_ust_tracepoint(qprof_packed, definitions,
				     qp_packed_checksum(records->str, records->len, 0),
				     records->str);
}

void qp_emitter_repeat_modules(struct qp_emitter *emitter)
{
	emit_definitions(emitter->modules);
}

void qp_emitter_repeat_definitions(struct qp_emitter *emitter)
{
	g_autoptr(GString) records = g_string_new(NULL);
	GHashTableIter iterator;
	gpointer record;
	g_hash_table_iter_init(&iterator, emitter->definitions);
	while (g_hash_table_iter_next(&iterator, &record, NULL)) {
		g_string_append(records, record);
		if (records->len < QP_ARENA_CHUNK_SIZE)
			continue;
		emit_definitions(records);
		g_string_truncate(records, 0);
	}
	emit_definitions(records);
}
