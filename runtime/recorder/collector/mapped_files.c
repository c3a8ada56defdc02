#include "runtime/recorder/collector/mapped_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "common/files.h"
#include "runtime/recorder/processes.h"

#define DELETED " (deleted)"

struct mapping {
	const char *range, *path;
	ino_t inode;
};

/* Following the path acts on nothing, so it is safe to look first at where it has led. */
static struct qp_binary *open_if_mapped(const char *place, const struct mapping *mapping)
{
	int fd = open(place, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct stat status;
	bool is_mapped = fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
			 g_strcmp0(path, mapping->path) == 0;
	struct qp_binary *binary = is_mapped ? qp_binary_open(link, NULL) : NULL;
	qp_close(&fd);
	return binary;
}

/* The hooks keep an instrumented library open, in case it is deleted or replaced. */
static struct qp_binary *open_among_descriptors(pid_t tid, const struct mapping *mapping)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
	struct qp_binary *binary = NULL;
	for (const char *name; !binary && descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *place = g_build_filename(folder, name, NULL);
		g_autofree char *path = g_file_read_link(place, NULL);
		if (g_strcmp0(path, mapping->path) == 0)
			binary = open_if_mapped(place, mapping);
	}
	return binary;
}

/* Only root may use map_files, which also reaches a library that was deleted or replaced. */
static struct qp_binary *open_mapping(pid_t tid, const struct mapping *mapping)
{
	char *end;
	/* The names there lack the leading zeroes that `maps` has. */
	uint64_t begin = g_ascii_strtoull(mapping->range, &end, 16);
	g_autofree char *exact = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						 begin, g_ascii_strtoull(end + 1, NULL, 16));
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", tid, mapping->path);
	const char *places[] = { program, in_its_root, mapping->path };
	struct qp_binary *binary = qp_binary_open(exact, NULL);
	for (size_t i = 0; !binary && i < G_N_ELEMENTS(places); i++)
		binary = open_if_mapped(places[i], mapping);
	return binary ? binary : open_among_descriptors(tid, mapping);
}

void qp_mapped_files_visit(pid_t pid, qp_mapped_file_visitor *visit, void *data)
{
	pid_t tid = qp_process_live_thread(pid);
	g_autofree char *text = qp_process_file(tid, "maps");
	if (!text)
		return;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		/* RANGE PERMISSIONS OFFSET DEVICE INODE PATH */
		g_auto(GStrv) columns = g_strsplit(*line, " ", 6);
		if (g_strv_length(columns) < 6 || !strchr(columns[1], 'x') ||
		    *g_strchug(columns[5]) != '/')
			continue;
		char *path = columns[5];
		struct mapping mapping = { columns[0], path,
					   g_ascii_strtoull(columns[4], NULL, 10) };
		g_autoptr(qp_binary) binary = open_mapping(tid, &mapping);
		if (g_str_has_suffix(path, DELETED))
			path[strlen(path) - strlen(DELETED)] = '\0';
		if (binary)
			visit(binary, path, data);
	}
}
