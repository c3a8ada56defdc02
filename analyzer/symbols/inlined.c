#include "analyzer/symbols/inlined.h"

#include <string.h>

#include "tracepoints/module_key.h"

#define INLINED_MARK (UINT64_C(1) << 52)

struct qp_inlined {
	struct qp_lines *lines;
	struct qp_binary *symbols;
	GHashTable *by_name;   /* to the symbol's offset; filled on first use */
	GHashTable *by_offset; /* of an instruction, to its frames */
};

struct qp_inlined *qp_inlined_create(struct qp_lines *lines, struct qp_binary *symbols)
{
	struct qp_inlined *inlined = g_new(struct qp_inlined, 1);
	*inlined = (struct qp_inlined){ lines, symbols, g_hash_table_new(g_str_hash, g_str_equal),
					g_hash_table_new_full(NULL, NULL, NULL,
							      (GDestroyNotify)g_array_unref) };
	return inlined;
}

void qp_inlined_destroy(struct qp_inlined *inlined)
{
	if (!inlined)
		return;
	g_hash_table_unref(inlined->by_name);
	g_hash_table_unref(inlined->by_offset);
	g_free(inlined);
}

bool qp_offset_is_inlined(uint64_t offset)
{
	return offset / INLINED_MARK == 1;
}

/* 0 if there is none. */
static uint64_t symbol_named(struct qp_inlined *inlined, const char *name)
{
	size_t count;
	const struct qp_binary_symbol *symbols = qp_binary_functions(inlined->symbols, &count);
	for (size_t i = g_hash_table_size(inlined->by_name) ? count : 0; i < count; i++)
		g_hash_table_insert(inlined->by_name, (char *)symbols[i].name,
				    GSIZE_TO_POINTER(symbols[i].offset));
	return GPOINTER_TO_SIZE(g_hash_table_lookup(inlined->by_name, name));
}

/* Static functions may share a name, so the place of the definition counts too. */
static struct qp_inlined_frame frame_of(struct qp_inlined *inlined,
					const struct qp_inlined_function *function)
{
	const struct qp_source_line *place = &function->definition;
	struct qp_source_line own;
	uint64_t offset = symbol_named(inlined, function->symbol);
	bool exists = offset && qp_lines_definition(inlined->lines, offset, &own) &&
		      own.line == place->line && g_strcmp0(own.file, place->file) == 0;
	g_autofree char *identity = g_strdup_printf("%s %s:%u", function->symbol,
						    place->file ? place->file : "", place->line);
	uint64_t marked = INLINED_MARK + qp_module_key(identity, strlen(identity)) % INLINED_MARK;
	return (struct qp_inlined_frame){ exists ? offset : marked, marked, *function };
}

const GArray *qp_inlined_borrow_frames(struct qp_inlined *inlined, uint64_t offset)
{
	GArray *frames = g_hash_table_lookup(inlined->by_offset, GSIZE_TO_POINTER(offset));
	if (frames)
		return frames;
	g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct qp_inlined_function));
	qp_lines_inlined_at(inlined->lines, offset, functions);
	frames = g_array_sized_new(FALSE, FALSE, sizeof(struct qp_inlined_frame), functions->len);
	for (guint i = 0; i < functions->len; i++) {
		const struct qp_inlined_function *function =
			&g_array_index(functions, struct qp_inlined_function, i);
		struct qp_inlined_frame frame = frame_of(inlined, function);
		g_array_append_val(frames, frame);
	}
	g_hash_table_insert(inlined->by_offset, GSIZE_TO_POINTER(offset), frames);
	return frames;
}
