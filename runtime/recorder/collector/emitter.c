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
	GString *modules, *added_names;
	GArray *unnamed;
	GMutex lock; /* for the definitions, while threads emit batches */
	bool only_counts;
	uint64_t dropped, lost_in_hooks; /* since then */
};

/* The working space of each thread that emits batches. */
static GPrivate own_copy = G_PRIVATE_INIT(g_free), own_fold = G_PRIVATE_INIT(g_free);

static void *own_space(GPrivate *key, size_t size)
{
	if (!g_private_get(key))
		g_private_set(key, g_malloc0(size));
	return g_private_get(key);
}

struct qp_emitter *qp_emitter_create(void)
{
	struct qp_emitter *emitter = g_new0(struct qp_emitter, 1);
	emitter->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_mutex_init(&emitter->lock);
	emitter->modules = g_string_new(NULL);
	emitter->added_names = g_string_new(NULL);
	return emitter;
}

void qp_emitter_destroy(struct qp_emitter *emitter)
{
	g_hash_table_destroy(emitter->definitions);
	g_string_free(emitter->modules, TRUE);
	g_string_free(emitter->added_names, TRUE);
	g_clear_pointer(&emitter->unnamed, g_array_unref);
	g_mutex_clear(&emitter->lock);
	g_free(emitter);
}

static void add_unnamed(struct qp_emitter *emitter, const struct qp_packed_record *record)
{
	struct qp_unnamed function = { record->numbers[0], record->numbers[1] };
	if (!emitter->unnamed)
		emitter->unnamed = g_array_new(FALSE, FALSE, sizeof(function));
	g_array_append_val(emitter->unnamed, function);
}

static void keep_definitions(struct qp_emitter *emitter, const uint8_t *at, const uint8_t *end)
{
	struct qp_packed_record record;
	while ((at = memchr(at, QP_PACKED_DEFINITION, (size_t)(end - at)))) {
		const uint8_t *next = qp_packed_parse_record(at, end, &record);
		g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&emitter->lock);
		if (!next || emitter->definitions_size > MAX_DEFINITIONS_SIZE)
			return;
		size_t size = (size_t)(next - at);
		bool is_new =
			g_hash_table_add(emitter->definitions, g_strndup((const char *)at, size));
		emitter->definitions_size += is_new ? size + ENTRY_OVERHEAD : 0;
		if (is_new && record.kind == QP_PACKED_MODULE &&
		    emitter->modules->len + size <= MAX_MODULES_SIZE)
			g_string_append_len(emitter->modules, (const char *)at, (gssize)size);
		if (is_new && record.kind == QP_PACKED_SYMBOL && !record.text_size)
			add_unnamed(emitter, &record);
		at = next;
	}
}

void qp_emitter_only_count(struct qp_emitter *emitter)
{
	emitter->only_counts = true;
}

uint64_t qp_emitter_emit_dropped(struct qp_emitter *emitter)
{
	struct qp_process_block loss = { .lost_events = emitter->dropped + emitter->lost_in_hooks };
	if (emitter->only_counts)
		lttng_ust_tracepoint(qprof_packed, process, &loss);
	return emitter->dropped;
}

void qp_emitter_batch(struct qp_emitter *emitter, const struct qp_batch_header *header,
		      const uint8_t *bytes, size_t size, uint64_t min_duration_ns, uint64_t *rate)
{
	uint8_t *data = memcpy(own_space(&own_copy, QP_ARENA_CHUNK_SIZE + 1), bytes, size);
	size_t data_size = size;
	if (emitter->only_counts) {
		__atomic_add_fetch(&emitter->dropped, qp_packed_count_events(data, size),
				   __ATOMIC_RELAXED);
		return;
	}
	keep_definitions(emitter, data, data + size);
	if (min_duration_ns) {
		struct qp_fold *fold = own_space(&own_fold, sizeof(*fold));
		size_t folded_size = qp_fold(fold, data, size, min_duration_ns, rate);
		data = folded_size ? fold->output : data;
		data_size = folded_size ? folded_size : size;
	}
	data[data_size] = '\0';
	lttng_ust_tracepoint(qprof_packed, batch, header, size,
			     qp_batch_checksum(header, data, data_size), (const char *)data);
}

void qp_emitter_process(struct qp_emitter *emitter, const struct qp_process_block *process)
{
	if (emitter->only_counts)
		emitter->lost_in_hooks += process->lost_events;
	else
		lttng_ust_tracepoint(qprof_packed, process, process);
}

static void emit_definitions(const struct qp_emitter *emitter, const GString *records)
{
	if (records->len && !emitter->only_counts)
		lttng_ust_tracepoint(qprof_packed, definitions,
				     qp_packed_checksum(records->str, records->len, 0),
				     records->str);
}

GArray *qp_emitter_take_unnamed(struct qp_emitter *emitter)
{
	return g_steal_pointer(&emitter->unnamed);
}

void qp_emitter_emit_names(struct qp_emitter *emitter)
{
	emit_definitions(emitter, emitter->added_names);
	g_string_truncate(emitter->added_names, 0);
}

void qp_emitter_add_name(struct qp_emitter *emitter, struct qp_unnamed function, const char *names)
{
	g_autofree uint8_t *record = g_malloc(QP_PACKED_RECORD_ROOM + qp_packed_text_size(names));
	uint8_t *end = qp_packed_put_record(record, QP_PACKED_SYMBOL,
					    QP_NUMBERS(function.key, function.offset), names);
	keep_definitions(emitter, record, end);
	g_string_append_len(emitter->added_names, (const char *)record, end - record);
	if (emitter->added_names->len >= QP_ARENA_CHUNK_SIZE)
		qp_emitter_emit_names(emitter);
}

void qp_emitter_repeat_modules(struct qp_emitter *emitter)
{
	emit_definitions(emitter, emitter->modules);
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
		emit_definitions(emitter, records);
		g_string_truncate(records, 0);
	}
	emit_definitions(emitter, records);
}
