#include "common/trace_files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"

#define MAX_MAGIC_SIZE 16

/* The files that LTTng writes in a recording. Its folders are the beginnings of these paths. */
#define DATE "\\d{8}-\\d{6}"
#define STREAM "qprof(-[a-z]+)?(_\\d+){1,2}"
#define OWN_PATH                                                                                   \
	"^(" QP_TRACE_FOLDER_RELAYED "/[^/]+/qprof-\\d+-[0-9a-f]{8}-" DATE "/)?"                   \
	"(snapshot-\\d+-" DATE "-\\d+/)?(kernel|ust/uid/\\d+/\\d+-bit)/"                           \
	"(metadata|" STREAM "|index/" STREAM "\\.idx)\\z"

bool qp_file_begins_with(const char *path, const void *bytes, size_t size)
{
	char start[MAX_MAGIC_SIZE];
	g_assert(size <= sizeof(start));
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	bool matches =
		fd >= 0 && read(fd, start, size) == (ssize_t)size && !memcmp(start, bytes, size);
	qp_close(&fd);
	return matches;
}

static bool has_magic(const char *path, uint32_t magic)
{
	uint32_t swapped = GUINT32_SWAP_LE_BE(magic);
	return qp_file_begins_with(path, &magic, sizeof(magic)) ||
	       qp_file_begins_with(path, &swapped, sizeof(swapped));
}

static bool is_ctf_metadata(const char *path)
{
	return has_magic(path, QP_CTF_METADATA_MAGIC) ||
	       qp_file_begins_with(path, "/* CTF 1", strlen("/* CTF 1")) ||
	       qp_file_begins_with(path, "\x1e{", strlen("\x1e{"));
}

bool qp_is_ctf_file(const char *path)
{
	return has_magic(path, QP_CTF_STREAM_MAGIC) || has_magic(path, QP_CTF_INDEX_MAGIC) ||
	       is_ctf_metadata(path);
}

static bool has_metadata_at(const char *folder, const char *pattern)
{
	g_autoptr(GString) whole = g_string_new(NULL);
	for (const char *at = folder; *at; at++)
		g_string_append_printf(whole, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
	g_string_append_printf(whole, "/%s", pattern);
	glob_t found = { 0 };
	bool has = glob(whole->str, GLOB_NOSORT, NULL, &found) == 0 &&
		   is_ctf_metadata(found.gl_pathv[0]);
	globfree(&found);
	return has;
}

/*
 * All that lies below a marker is in the recording. Others' traces have none, and may have been
 * written to a folder that has other uses, so only the folders that LTTng made are theirs.
 */
static bool is_trace_around(const char *folder, const char *below)
{
	g_autofree char *marker = g_build_filename(folder, QP_TRACE_MARKER, NULL);
	if (access(marker, F_OK) == 0)
		return true;
	return g_regex_match_simple("^(/(index|kernel|ust)(/.*)?)?$", below, G_REGEX_RAW, 0) &&
	       (has_metadata_at(folder, "metadata") || has_metadata_at(folder, "kernel/metadata") ||
		has_metadata_at(folder, "ust/uid/*/*-bit/metadata") ||
		has_metadata_at(folder, "ust/pid/*/metadata"));
}

/* Replaces the path with its parent's. Returns false if it has none. */
static bool go_up(char **path)
{
	g_autofree char *child = *path;
	*path = g_path_get_dirname(child);
	return !g_str_equal(*path, child);
}

char *qp_find_enclosing_trace(const char *path)
{
	g_autofree char *real = qp_resolve_path(path);
	g_autofree char *parent = g_path_get_dirname(real);
	g_autofree char *folder = g_strdup(parent);
	while (!is_trace_around(folder, parent + strlen(folder)))
		if (!go_up(&folder))
			return NULL;
	return g_steal_pointer(&folder);
}

struct walk {
	struct qp_trace_files files;
	const GRegex *own_path;
	size_t root_length; /* with its slash */
};

static bool is_own_folder(const struct walk *walk, const char *path)
{
	g_autofree char *prefix = g_strconcat(path + walk->root_length, "/", NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_regex_match(walk->own_path, prefix, G_REGEX_MATCH_PARTIAL, &match);
	return g_match_info_is_partial_match(match);
}

static bool is_own_file(const struct walk *walk, const char *path, const struct stat *status)
{
	return S_ISREG(status->st_mode) &&
	       g_regex_match(walk->own_path, path + walk->root_length, 0, NULL) &&
	       (status->st_size == 0 || qp_is_ctf_file(path));
}

// NOLINTNEXTLINE(misc-no-recursion): OWN_PATH bounds the depth
static void walk_folder(struct walk *walk, const char *folder)
{
	struct qp_trace_files *files = &walk->files;
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	if (!listing && !files->foreign)
		files->foreign = g_strdup(folder);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_strconcat(folder, "/", name, NULL);
		struct stat status;
		if (g_str_equal(path + walk->root_length, QP_TRACE_MARKER) ||
		    lstat(path, &status) != 0)
			continue;
		if (S_ISDIR(status.st_mode) && is_own_folder(walk, path)) {
			walk_folder(walk, path);
		} else if (!is_own_file(walk, path, &status)) {
			files->foreign = files->foreign ? files->foreign : g_steal_pointer(&path);
			continue;
		} else if (has_magic(path, QP_CTF_STREAM_MAGIC)) {
			g_ptr_array_add(files->streams, path);
		}
		g_ptr_array_add(files->own, g_steal_pointer(&path));
	}
}

struct qp_trace_files qp_trace_files_list(const char *recording)
{
	g_autoptr(GRegex) own_path = g_regex_new(OWN_PATH, G_REGEX_RAW, 0, NULL);
	struct walk walk = {
		.files = { g_ptr_array_new_with_free_func(g_free), g_ptr_array_new(), NULL },
		.own_path = own_path,
		.root_length = strlen(recording) + 1,
	};
	walk_folder(&walk, recording);
	return walk.files;
}

void qp_trace_files_clear(struct qp_trace_files *files)
{
	g_clear_pointer(&files->streams, g_ptr_array_unref);
	g_clear_pointer(&files->own, g_ptr_array_unref);
	g_clear_pointer(&files->foreign, g_free);
}
