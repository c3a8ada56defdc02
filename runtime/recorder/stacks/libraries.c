#include "runtime/recorder/stacks/libraries.h"

#include <dlfcn.h>
#include <gelf.h>
#include <sys/auxv.h>

#include "runtime/recorder/processes.h"

static void add_once(GPtrArray *files, struct qp_code_file *file)
{
	if (file && !g_ptr_array_find(files, file, NULL))
		g_ptr_array_add(files, file);
}

/* Asks the system's dynamic linker, as ldd does, but not the one that the program names. */
static char *list_libraries(const struct qp_source_target *target, const char *program)
{
	Dl_info linker;
	// NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel tells it
	if (!dladdr((void *)getauxval(AT_BASE), &linker))
		return NULL;
	const char *command[] = { linker.dli_fname, "--list", program, NULL };
	char *listing = NULL;
	g_spawn_sync(target->folder, (char **)command, target->environment,
		     G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL, NULL);
	return listing;
}

static void add_libraries_to_come(GPtrArray *files, struct qp_address_spaces *spaces,
				  const struct qp_source_target *target)
{
	const struct qp_code_file *program = files->pdata[0];
	g_autofree char *listing =
		qp_binary_is_static(program->binary) ? NULL : list_libraries(target, program->path);
	g_autofree char *folder =
		g_canonicalize_filename(target->folder ? target->folder : ".", NULL);
	g_auto(GStrv) lines = g_strsplit(listing ? listing : "", "\n", -1);
	for (char **line = lines; *line; line++) {
		char *arrow = strstr(*line, " => "), *address = g_strrstr(*line, " (0x");
		if (!address)
			continue;
		*address = '\0';
		g_autofree char *path =
			g_canonicalize_filename(arrow ? arrow + 4 : g_strchug(*line), folder);
		add_once(files, qp_code_files_open_here(spaces->files, path));
	}
}

/* The names that the file's dynamic section has under this tag. */
static GPtrArray *dynamic_names(const struct qp_code_file *file, int64_t tag)
{
	GPtrArray *names = g_ptr_array_new();
	Elf *elf = qp_binary_borrow_elf(file->binary);
	GElf_Shdr header;
	GElf_Dyn entry;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++)
			if (entry.d_tag == tag)
				g_ptr_array_add(names,
						elf_strptr(elf, header.sh_link, entry.d_un.d_val));
	}
	return names;
}

static struct qp_code_file *find_by_soname(const GPtrArray *mapped, const char *name)
{
	QP_FOR_EACH(struct qp_code_file, file, mapped) {
		g_autoptr(GPtrArray) sonames = dynamic_names(file, DT_SONAME);
		if (sonames->len && g_strcmp0(sonames->pdata[0], name) == 0)
			return file;
	}
	return NULL;
}

/* Breadth first, and then those that were opened at run time. */
static void add_mapped_libraries(GPtrArray *files, const struct qp_address_space *space)
{
	g_autoptr(GPtrArray) mapped = g_ptr_array_new();
	for (guint i = space->ranges->len; i--;)
		add_once(mapped, g_array_index(space->ranges, struct qp_code_range, i).file);
	QP_FOR_EACH(struct qp_code_file, file, files) {
		g_autoptr(GPtrArray) needed = dynamic_names(file, DT_NEEDED);
		QP_FOR_EACH(char, name, needed)
			add_once(files, find_by_soname(mapped, name));
	}
	QP_FOR_EACH(struct qp_code_file, file, mapped)
		if (file->path[0] == '/')
			add_once(files, file);
}

static void add_files_of_process(GPtrArray *files, struct qp_address_spaces *spaces, pid_t pid)
{
	g_autofree char *link = qp_process_path(pid, "exe");
	g_autofree char *shown_path = g_file_read_link(link, NULL);
	g_autofree char *path = shown_path ? qp_path_before_deletion(shown_path) : NULL;
	if (path)
		add_once(files, qp_code_files_open(spaces->files, link, path));
	add_mapped_libraries(files, qp_address_spaces_get(spaces, pid));
}

GPtrArray *qp_libraries_of(struct qp_address_spaces *spaces, const struct qp_source_target *target)
{
	GPtrArray *files = g_ptr_array_new();
	if (target->pid && !target->before_exec) {
		add_files_of_process(files, spaces, target->pid);
		for (guint i = 0; target->pids && i < target->pids->len; i++)
			add_files_of_process(files, spaces, g_array_index(target->pids, pid_t, i));
	} else if (target->program) {
		add_once(files, qp_code_files_open_here(spaces->files, target->program));
		if (files->len)
			add_libraries_to_come(files, spaces, target);
	}
	return files;
}
