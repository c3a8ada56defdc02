#include "runtime/recorder/stacks/names.h"

#include <glib.h>

#include "tracepoints/packed/parse.h"
#include "tracepoints/recorder/packed.h"

#define FULL_BYTES 32000

struct qp_names {
	GPtrArray *records; /* of char */
	guint emitted;
};

struct qp_names *qp_names_create(void)
{
	struct qp_names *names = g_new0(struct qp_names, 1);
	names->records = g_ptr_array_new_with_free_func(g_free);
	return names;
}

void qp_names_destroy(struct qp_names *names)
{
	g_ptr_array_unref(names->records);
	g_free(names);
}

static void add(struct qp_names *names, enum qp_packed_kind kind, const uint64_t *numbers,
		size_t count, const char *text)
{
	g_autofree char *cut = g_strndup(text, MIN(strlen(text), QP_PACKED_MAX_TEXT - 1));
	uint8_t *record = g_malloc(QP_PACKED_RECORD_ROOM + qp_packed_text_size(cut) + 1);
	*qp_packed_put_record(record, kind, numbers, count, cut) = '\0';
	g_ptr_array_add(names->records, record);
}

void qp_names_add_module(struct qp_names *names, uint64_t key, const char *build_id,
			 const char *path)
{
	g_autofree char *text = g_strconcat(build_id ? build_id : "", " ", path, NULL);
	add(names, QP_PACKED_MODULE, QP_NUMBERS(key), text);
}

void qp_names_add_symbol(struct qp_names *names, uint64_t key, uint64_t offset, const char *name)
{
	add(names, QP_PACKED_SYMBOL, QP_NUMBERS(key, offset), name);
}

void qp_names_emit(struct qp_names *names, bool again)
{
	if (again)
		names->emitted = 0;
	while (names->emitted < names->records->len) {
		g_autoptr(GString) batch = g_string_new(NULL);
		while (names->emitted < names->records->len && batch->len < FULL_BYTES)
			g_string_append(batch, names->records->pdata[names->emitted++]);
		lttng_ust_tracepoint(qprof_packed, definitions,
				     qp_packed_checksum(batch->str, batch->len, 0), batch->str);
	}
}
