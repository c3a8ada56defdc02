/* What the summing of figures needs of GLib's containers. */
#pragma once
#include <glib.h>

/* The set's element that equals `like`; if there is none, a new copy of it. */
static inline void *qp_set_find_or_copy(GHashTable *set, const void *like, size_t size)
{
	void *element = g_hash_table_lookup(set, like);
	if (!element) {
		element = g_memdup2(like, size);
		g_hash_table_add(set, element);
	}
	return element;
}

/* An array by the index of a thread, function or CPU, in which what was never touched is zero. */
static inline GArray *qp_sparse_create(guint element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, TRUE, element_size);
	g_array_set_clear_func(array, clear);
	return array;
}

/* Valid until the next call with a higher index. */
static inline void *qp_sparse_at(GArray *array, guint index)
{
	if (index >= array->len)
		g_array_set_size(array, index + 1);
	return array->data + (gsize)index * g_array_get_element_size(array);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations
/* `item` points at each element of a GArray, which may be NULL and must not grow meanwhile. */
#define QP_FOR_EACH_VALUE(type, item, array)                                                       \
	for (type *item = (array) && (array)->len ? (type *)(void *)(array)->data : NULL;          \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* `item` is each element of a GSList. It ends at a NULL element. */
#define QP_FOR_EACH_LISTED(type, item, list)                                                       \
	for (type * item, *item##_at = (type *)(void *)(list);                                     \
	     item##_at && (item = ((const GSList *)(const void *)item##_at)->data);                \
	     item##_at = (type *)(void *)((const GSList *)(const void *)item##_at)->next)
// NOLINTEND(bugprone-macro-parentheses)
