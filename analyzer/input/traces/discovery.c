#include "analyzer/input/traces/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/packets.h"
#include "common/loops.h"

/* Enough for years of rotated chunks, and quickly past for a wrong folder such as /. */
#define MAX_FOLDERS 20000

static int compare_paths(gconstpointer left, gconstpointer right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

GPtrArray *qp_list_folder(const char *folder, GError **error)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
	for (const char *name; listing && (name = g_dir_read_name(listing));)
		g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(paths, compare_paths);
	return paths;
}

static bool is_trace(const char *folder)
{
	g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
	return g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
}

bool qp_discover_traces(const char *folder, GPtrArray *found, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) unreadable = NULL;
	bool has_trace = false;
	g_ptr_array_add(folders, g_strdup(folder));
	QP_FOR_EACH(const char, next, folders) {
		char *real = realpath(next, NULL);
		if (!real || !g_hash_table_add(seen, real))
			continue;
		if (g_hash_table_size(seen) > MAX_FOLDERS)
			return qp_fail(error, "%s has over %d folders: name the trace's own folder",
				       folder, MAX_FOLDERS);
		if (is_trace(next)) {
			has_trace = true;
			if (!g_ptr_array_find_with_equal_func(found, real, g_str_equal, NULL))
				g_ptr_array_add(found, g_strdup(real));
			continue;
		}
		g_autoptr(GPtrArray) entries =
			qp_list_folder(next, unreadable ? NULL : &unreadable);
		QP_FOR_EACH(const char, entry, entries)
			if (g_file_test(entry, G_FILE_TEST_IS_DIR))
				g_ptr_array_add(folders, g_strdup(entry));
	}
	if (unreadable && !has_trace)
		return qp_fail(error, "%s: read it as its owner, or make it readable",
			       unreadable->message);
	if (unreadable)
		qp_warn("%s; it is left out", unreadable->message);
	return has_trace ||
	       qp_fail(error, "there is no trace in %s: make one with 'qprof record -- PROGRAM'",
		       folder);
}

static char *group_of(const bt_component_class_source *ctf, const char *folder)
{
	struct qp_metadata metadata = qp_metadata_read(folder);
	g_autoptr(GString) text = metadata.text;
	/* Asking babeltrace2 costs a parse of all the metadata, and hangs if that is cut. */
	const char *trace = strstr(text->str, "\ntrace {");
	const char *uuid = trace ? strstr(trace, "uuid = ") : NULL;
	if (uuid)
		return g_strndup(uuid, strcspn(uuid, ";"));
	if (!metadata.sound)
		return g_strdup(folder);

	bt_value *parameters = bt_value_map_create();
	bt_value_map_insert_string_entry(parameters, "input", folder);
	bt_value_map_insert_string_entry(parameters, "type", "directory");
	const bt_value *info = qp_bt_query(ctf, "babeltrace.support-info", parameters);
	const bt_value *group = qp_bt_entry(info, "group");
	char *name =
		g_strdup(group && bt_value_is_string(group) ? bt_value_string_get(group) : folder);
	bt_value_put_ref(info);
	return name;
}

GPtrArray *qp_group_traces(const bt_component_class_source *ctf, const GPtrArray *folders)
{
	GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	QP_FOR_EACH(const char, folder, folders) {
		char *name = folders->len > 1 ? group_of(ctf, folder) : g_strdup(folder);
		GPtrArray *group = g_hash_table_lookup(by_name, name);
		if (!group) {
			group = g_ptr_array_new_with_free_func(g_free);
			g_ptr_array_add(groups, group);
		}
		g_hash_table_insert(by_name, name, group);
		g_ptr_array_add(group, g_strdup(folder));
	}
	return groups;
}
