#include "runtime/recorder/stacks/definitions.h"

#include <glib.h>

#include "tracepoints/packed/parse.h"
#include "tracepoints/recorder/packed.h"

#define FULL_BYTES 32000

struct qp_definitions {
	GPtrArray *records; /* of char */
	guint emitted;
};

struct qp_definitions *qp_definitions_create(void)
{
	struct qp_definitions *definitions = g_new0(struct qp_definitions, 1);
	definitions->records = g_ptr_array_new_with_free_func(g_free);
	return definitions;
}

void qp_definitions_destroy(struct qp_definitions *definitions)
{
	g_ptr_array_unref(definitions->records);
	g_free(definitions);
}

static void add(struct qp_definitions *definitions, enum qp_packed_kind kind,
		const uint64_t *numbers, size_t count, const char *text)
{
	g_autofree char *cut = g_strndup(text, MIN(strlen(text), QP_PACKED_MAX_TEXT - 1));
	uint8_t *record = g_malloc(QP_PACKED_RECORD_ROOM + qp_packed_text_size(cut) + 1);
	*qp_packed_put_record(record, kind, numbers, count, cut) = '\0';
	g_ptr_array_add(definitions->records, record);
}

void qp_definitions_add_module(struct qp_definitions *definitions, uint64_t key,
			       const char *build_id, const char *path)
{
	g_autofree char *text = g_strconcat(build_id ? build_id : "", " ", path, NULL);
	add(definitions, QP_PACKED_MODULE, QP_NUMBERS(key), text);
}

void qp_definitions_add_symbol(struct qp_definitions *definitions, uint64_t key, uint64_t offset,
			       const char *name)
{
	add(definitions, QP_PACKED_SYMBOL, QP_NUMBERS(key, offset), name);
}

void qp_definitions_emit(struct qp_definitions *definitions, bool again)
{
	if (again)
		definitions->emitted = 0;
	while (definitions->emitted < definitions->records->len) {
		g_autoptr(GString) batch = g_string_new(NULL);
		while (definitions->emitted < definitions->records->len && batch->len < FULL_BYTES)
			g_string_append(batch, definitions->records->pdata[definitions->emitted++]);
		lttng_ust_tracepoint(qprof_packed, definitions,
				     qp_packed_checksum(batch->str, batch->len, 0), batch->str);
	}
}
