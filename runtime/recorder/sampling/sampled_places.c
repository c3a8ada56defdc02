#include "runtime/recorder/sampling/sampled_places.h"

#include "common/containers.h"
#include "runtime/recorder/pattern_details.h"

struct binary {
	uint64_t key;
	char *path;
	GHashTable *offsets;
};

static GHashTable *binaries; /* a set, by key */

void qp_sampled_places_add(const struct qp_unwound_frame *frame)
{
	const struct qp_code_file *file = frame->file;
	if (!file->binary)
		return;
	if (!binaries)
		binaries = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct binary *binary = g_hash_table_lookup(binaries, &file->key);
	if (!binary) {
		binary = g_new(struct binary, 1);
		*binary = (struct binary){ file->key, g_strdup(file->path),
					   g_hash_table_new(NULL, NULL) };
		g_hash_table_add(binaries, binary);
	}
	g_hash_table_add(binary->offsets, GSIZE_TO_POINTER(frame->offset));
}

static gboolean has_inlined(void *key, void *value G_GNUC_UNUSED, void *data)
{
	const struct binary *binary = key;
	struct qp_text pattern = *(const struct qp_text *)data;
	struct qp_lines *lines = qp_borrow_lines_of(binary->key, binary->path);
	g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(struct qp_inlined_function));
	g_autoptr(GList) offsets = lines ? g_hash_table_get_keys(binary->offsets) : NULL;
	for (const GList *offset = offsets; offset; offset = offset->next)
		qp_lines_inlined_at(lines, GPOINTER_TO_SIZE(offset->data), inlined);
	QP_FOR_EACH_VALUE(const struct qp_inlined_function, function, inlined) {
		struct qp_function_place place = { binary->key, binary->path, 0,
						   &function->definition };
		if (qp_symbol_matches(pattern, function->symbol, place))
			return TRUE;
	}
	return FALSE;
}

bool qp_sampled_places_have_inlined(struct qp_text pattern)
{
	return binaries && g_hash_table_find(binaries, has_inlined, &pattern);
}
