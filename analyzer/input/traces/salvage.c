#include "analyzer/input/traces/salvage.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/input/traces/discovery.h"
#include "analyzer/input/traces/packets.h"
#include "common/files.h"
#include "common/loops.h"

struct stream_file {
	GMappedFile *mapped; /* NULL: unreadable */
	GArray *packets;
	bool sound;
};

static void close_stream_file(struct stream_file *file)
{
	g_clear_pointer(&file->mapped, g_mapped_file_unref);
	g_clear_pointer(&file->packets, g_array_unref);
}

typedef struct stream_file stream_file;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stream_file, close_stream_file)

static bool is_stream(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	return name[0] != '.' && strcmp(name, "metadata") != 0 &&
	       g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static struct stream_file open_stream_file(const char *path, bool layout_known)
{
	struct stream_file file = { .mapped = g_mapped_file_new(path, FALSE, NULL) };
	file.sound = file.mapped;
	if (file.mapped && layout_known)
		file.packets = qp_find_packets(g_mapped_file_get_contents(file.mapped),
					       g_mapped_file_get_length(file.mapped), &file.sound);
	return file;
}

bool qp_trace_looks_sound(const char *folder)
{
	struct qp_metadata metadata = qp_metadata_read(folder);
	bool layout_known = qp_metadata_has_known_packets(&metadata);
	g_string_free(metadata.text, TRUE);
	g_autoptr(GPtrArray) paths = qp_list_folder(folder, NULL);
	QP_FOR_EACH(const char, path, paths) {
		if (!is_stream(path))
			continue;
		g_auto(stream_file) file = open_stream_file(path, layout_known);
		if (!file.sound)
			return false;
	}
	return metadata.sound;
}

static bool write_packets(const char *path, const struct stream_file *from)
{
	FILE *file = fopen(path, "we");
	if (!file)
		return false;
	for (guint i = 0; i < from->packets->len; i++) {
		struct qp_packet packet = g_array_index(from->packets, struct qp_packet, i);
		size_t left = g_mapped_file_get_length(from->mapped) - packet.offset;
		qp_write_packet(g_mapped_file_get_contents(from->mapped) + packet.offset,
				MIN(packet.size, left), file);
	}
	bool failed = ferror(file);
	return fclose(file) == 0 && !failed;
}

static void salvage_stream(const char *path, bool layout_known, const char *copy,
			   GPtrArray *findings)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *target = g_build_filename(copy, name, NULL);
	g_auto(stream_file) file = open_stream_file(path, layout_known);
	if (file.sound && symlink(path, target) == 0)
		return;
	bool saved = file.packets && file.packets->len && write_packets(target, &file);
	if (!saved)
		g_unlink(target);
	g_ptr_array_add(findings,
			g_strdup_printf("%s is %s; %s", path,
					file.mapped ? "truncated or corrupt" : "unreadable",
					saved ? "its sound part was read" : "it is left out"));
}

/* Plain text, up to the last whole declaration. */
static bool salvage_metadata(const char *folder, struct qp_metadata *metadata, const char *copy,
			     GPtrArray *findings, GError **error)
{
	static const char declaration_end[] = "\n};\n";
	g_autofree char *target = g_build_filename(copy, "metadata", NULL);
	if (!metadata->sound && !qp_metadata_is_ctf2(metadata)) {
		const char *last = g_strrstr(metadata->text->str, declaration_end);
		g_string_truncate(metadata->text, last ? (gsize)(last - metadata->text->str) +
								  strlen(declaration_end)
						       : 0);
	}
	/* babeltrace2 2.1 aborts on an empty one. */
	if (!metadata->text->len)
		return qp_fail(error, "its metadata is empty");
	if (!metadata->sound)
		g_ptr_array_add(findings,
				g_strdup_printf("%s/metadata is truncated or corrupt; its sound "
						"part was read",
						folder));
	if (g_ascii_isalpha(metadata->text->str[0]))
		g_string_prepend(metadata->text, "/* CTF 1.8 */\n");
	return g_file_set_contents(target, metadata->text->str, (gssize)metadata->text->len, error);
}

char *qp_salvage_trace(const char *folder, GPtrArray *findings, GError **error)
{
	char *copy = g_dir_make_tmp("qprof-salvage-XXXXXX", error);
	if (!copy)
		return NULL;
	struct qp_metadata metadata = qp_metadata_read(folder);
	bool layout_known = qp_metadata_has_known_packets(&metadata);
	g_autoptr(GPtrArray) paths = qp_list_folder(folder, NULL);
	QP_FOR_EACH(const char, path, paths)
		if (is_stream(path))
			salvage_stream(path, layout_known, copy, findings);
	if (!salvage_metadata(folder, &metadata, copy, findings, error))
		g_clear_pointer(&copy, qp_salvage_remove);
	g_string_free(metadata.text, TRUE);
	return copy;
}

/* babeltrace2 passes over a file whose name begins with a dot. */
static void set_hidden(const char *path, bool hidden)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *dotted = g_strdup_printf("%s/.%s", folder, name);
	(void)g_rename(hidden ? path : dotted, hidden ? dotted : path);
}

bool qp_salvage_drop_refused(const char *copy, const char *folder, qp_try_copy try, void *data,
			     GPtrArray *findings)
{
	g_autoptr(GPtrArray) paths = qp_list_folder(copy, NULL);
	g_autoptr(GPtrArray) streams = g_ptr_array_new();
	QP_FOR_EACH(char, path, paths)
		if (is_stream(path)) {
			g_ptr_array_add(streams, path);
			set_hidden(path, true);
		}
	bool has_stream = false;
	QP_FOR_EACH(const char, path, streams) {
		set_hidden(path, false);
		g_autofree char *reason = try(data, copy);
		has_stream |= !reason;
		if (!reason)
			continue;
		set_hidden(path, true);
		g_autofree char *name = g_path_get_basename(path);
		g_ptr_array_add(findings, g_strdup_printf("%s/%s is damaged (%s); it is left out",
							  folder, name, reason));
	}
	return has_stream;
}

void qp_salvage_remove(void *copy)
{
	qp_remove_tree(copy);
	g_free(copy);
}
