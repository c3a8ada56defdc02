#include "analyzer/query/thread_set.h"

#define WORD_BITS (8 * sizeof(gsize))

static void add_word(gpointer place, gpointer word, gpointer data)
{
	struct qp_thread_set *set = data;
	if (!set->words)
		set->words = g_hash_table_new(NULL, NULL);
	gsize known = GPOINTER_TO_SIZE(g_hash_table_lookup(set->words, place));
	gsize added = GPOINTER_TO_SIZE(word) & ~known;
	if (!added)
		return;
	set->count += (guint)__builtin_popcountll(added);
	g_hash_table_insert(set->words, place, GSIZE_TO_POINTER(known | added));
}

void qp_thread_set_add(struct qp_thread_set *set, const struct qp_thread *thread)
{
	add_word(GSIZE_TO_POINTER(thread->serial / WORD_BITS),
		 GSIZE_TO_POINTER((gsize)1 << thread->serial % WORD_BITS), set);
}

void qp_thread_set_merge(struct qp_thread_set *into, const struct qp_thread_set *from)
{
	if (from->words)
		g_hash_table_foreach(from->words, add_word, into);
}

void qp_thread_set_clear(struct qp_thread_set *set)
{
	g_clear_pointer(&set->words, g_hash_table_destroy);
	set->count = 0;
}
