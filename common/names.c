#include "common/names.h"

#include <glib.h>

/* g_intern_string() never frees a table that it outgrows, so many names make it quadratic. */
const char *qp_names_intern(const char *text)
{
	static GStringChunk *names;
	static GMutex lock;
	if (!text)
		return NULL;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	if (!names)
		names = g_string_chunk_new(4096);
	return g_string_chunk_insert_const(names, text);
}
