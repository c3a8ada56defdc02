#include "analyzer/live/copy.h"

#include <errno.h>

#include "analyzer/input/traces/discovery.h"
#include "analyzer/input/traces/packets.h"
#include "common/loops.h"
#include "common/trace_files.h"

/* The daemon may be in the middle of a packet. */
static size_t size_of_whole_packets(const char *bytes, size_t size)
{
	bool sound = false;
	g_autoptr(GArray) packets = qp_find_packets(bytes, size, &sound);
	for (guint i = packets->len; i--;) {
		const struct qp_packet *packet = &g_array_index(packets, struct qp_packet, i);
		if (packet->offset + packet->size <= size)
			return packet->offset + packet->size;
	}
	return 0;
}

static bool copy_file(const char *path, const char *folder, bool has_packets, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &cause);
	/* With --keep-last, the oldest file may just have gone. */
	if (!file && !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return qp_fail(error, "%s", cause->message);
	const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
	if (!bytes)
		return true;
	size_t size = g_mapped_file_get_length(file);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *copy = g_build_filename(folder, name, NULL);
	return g_file_set_contents_full(
		copy, bytes, (gssize)(has_packets ? size_of_whole_packets(bytes, size) : size),
		G_FILE_SET_CONTENTS_NONE, 0666, error);
}

/* The indexes would not match the copy, so they stay. The metadata goes last, to cover it all. */
static bool copy_trace(const char *trace, const char *folder, GError **error)
{
	if (g_mkdir_with_parents(folder, 0777) != 0)
		return qp_fail(error, "cannot make '%s': %s", folder, g_strerror(errno));
	struct qp_metadata metadata = qp_metadata_read(trace);
	bool has_packets = qp_metadata_has_known_packets(&metadata);
	g_string_free(metadata.text, TRUE);
	g_autofree char *last = g_build_filename(trace, "metadata", NULL);
	g_autoptr(GPtrArray) paths = qp_list_folder(trace, NULL);
	QP_FOR_EACH(const char, path, paths)
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_equal(path, last) &&
		    !copy_file(path, folder, has_packets, error))
			return false;
	return copy_file(last, folder, false, error);
}

bool qp_copy_relayed(const char *relayed, const char *path, enum qp_trace_content content,
		     GError **error)
{
	g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *root = realpath(relayed, NULL);
	if (!root || !qp_discover_traces(root, traces, NULL))
		return qp_fail(error, "nothing has been recorded yet.");
	g_autoptr(qp_trace_folder) saved = qp_trace_folder_create(path, error);
	if (!saved)
		return false;
	QP_FOR_EACH(const char, trace, traces) {
		g_autofree char *folder =
			g_build_filename(qp_trace_folder_path(saved), QP_TRACE_FOLDER_RELAYED,
					 trace + strlen(root), NULL);
		g_autoptr(GError) cause = NULL;
		if (!copy_trace(trace, folder, &cause))
			return qp_fail(error, "%s. Make room, or save to another place.",
				       cause->message);
	}
	return qp_trace_folder_finish(saved, content, error);
}
