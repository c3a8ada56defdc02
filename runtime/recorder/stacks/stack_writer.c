#include "runtime/recorder/stacks/stack_writer.h"

#include "runtime/recorder/filter.h"
#include "runtime/recorder/perf/proc.h"

struct key {
	uint64_t parts[3];
};

static guint hash_key(const void *data)
{
	const uint64_t *parts = ((const struct key *)data)->parts;
	return (guint)((parts[0] * 31 + parts[1]) * 1000003 + parts[2]);
}

static gboolean equal_keys(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct key)) == 0;
}

void qp_stack_writer_init(struct qp_stack_writer *writer, enum qp_batch_event event)
{
	qp_batch_init(&writer->batch, event, qp_own_pid_namespace());
	writer->batch_number = 0;
	writer->modules = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
	writer->frames = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
}

void qp_stack_writer_deinit(struct qp_stack_writer *writer)
{
	g_hash_table_unref(writer->modules);
	g_hash_table_unref(writer->frames);
	qp_batch_deinit(&writer->batch);
}

/* Numbers count from 1. Returns whether the key is new. */
static bool number_key(GHashTable *table, struct key key, uint64_t *number)
{
	*number = GPOINTER_TO_SIZE(g_hash_table_lookup(table, &key));
	if (*number)
		return false;
	*number = g_hash_table_size(table) + 1;
	return g_hash_table_insert(table, g_memdup2(&key, sizeof(key)), GSIZE_TO_POINTER(*number));
}

static uint64_t add_frame(struct qp_stack_writer *writer, const struct qp_perf_record *record,
			  uint64_t caller, const struct qp_unwound_frame *frame)
{
	uint64_t module, number;
	if (number_key(writer->modules, (struct key){ { frame->file->key, frame->bias } }, &module))
		QP_BATCH_ADD(&writer->batch, record, QP_ENTRY_MODULE, NULL, frame->file->key,
			     frame->bias);
	if (!number_key(writer->frames, (struct key){ { caller, module, frame->offset } }, &number))
		return number;
	qp_code_file_define(frame->file, frame->function);
	QP_BATCH_ADD(&writer->batch, record, QP_ENTRY_FRAME, NULL, caller, module, frame->function,
		     frame->offset - frame->function, frame->use);
	return number;
}

/* Only the reader knows the inlined functions, so it needs the filter too. */
static void add_filter(struct qp_batch *batch, const struct qp_perf_record *record)
{
	struct qp_patterns patterns = qp_filter_patterns();
	const char *lists[] = {
		[QP_FILTER_INCLUDE] = patterns.include, [QP_FILTER_EXCLUDE] = patterns.exclude
	};
	uint64_t max_depth = qp_filter_max_depth() == UINT32_MAX ? 0 : qp_filter_max_depth();
	if (max_depth)
		QP_BATCH_ADD(batch, record, QP_ENTRY_FILTER, NULL, max_depth);
	for (uint64_t list = 0; list < QP_FILTER_LISTS; list++) {
		for (const char *rest = lists[list]; *rest;) {
			g_autofree char *piece = g_strndup(rest, QP_PACKED_MAX_TEXT - 1);
			QP_BATCH_ADD(batch, record, QP_ENTRY_FILTER, piece, max_depth, list);
			rest += strlen(piece);
		}
	}
}

uint64_t qp_stack_writer_add(struct qp_stack_writer *writer, const struct qp_perf_record *record,
			     const struct qp_unwound_frame *frames, size_t depth)
{
	if (writer->batch_number != writer->batch.number) {
		writer->batch_number = writer->batch.number;
		g_hash_table_remove_all(writer->modules);
		g_hash_table_remove_all(writer->frames);
		if (writer->batch.event != QP_BATCH_PROBES)
			add_filter(&writer->batch, record);
	}
	uint64_t number = 0;
	while (depth--)
		number = add_frame(writer, record, number, &frames[depth]);
	return number;
}
