#include "analyzer/input/chunk_index.h"

#include <glib.h>

struct qp_chunk_index {
	GHashTable *entries;
};

struct entry {
	struct qp_chunk_id chunk;
	uint64_t next_ns;
};

static guint hash_chunk(gconstpointer key)
{
	const struct qp_chunk_id *chunk = key;
	return g_int64_hash(&chunk->stream) * 31 + g_int64_hash(&chunk->position);
}

static gboolean is_same_chunk(gconstpointer left, gconstpointer right)
{
	const struct qp_chunk_id *a = left;
	const struct qp_chunk_id *b = right;
	return a->stream == b->stream && a->position == b->position;
}

struct qp_chunk_index *qp_chunk_index_create(void)
{
	struct qp_chunk_index *index = g_rc_box_new(struct qp_chunk_index);
	index->entries = g_hash_table_new_full(hash_chunk, is_same_chunk, g_free, NULL);
	return index;
}

void qp_chunk_index_ref(struct qp_chunk_index *index)
{
	g_rc_box_acquire(index);
}

static void clear_index(gpointer index)
{
	g_hash_table_destroy(((struct qp_chunk_index *)index)->entries);
}

void qp_chunk_index_unref(struct qp_chunk_index *index)
{
	g_rc_box_release_full(index, clear_index);
}

void qp_chunk_index_add(struct qp_chunk_index *index, struct qp_chunk_id chunk, uint64_t next_ns)
{
	struct entry entry = { chunk, next_ns };
	g_hash_table_add(index->entries, g_memdup2(&entry, sizeof(entry)));
}

bool qp_chunk_index_may_skip(const struct qp_chunk_index *index, struct qp_chunk_id chunk,
			     uint64_t range_begin_ns)
{
	const struct entry *entry = g_hash_table_lookup(index->entries, &chunk);
	return entry && entry->next_ns < range_begin_ns;
}
