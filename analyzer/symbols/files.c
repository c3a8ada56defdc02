#include "analyzer/symbols/files.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "analyzer/symbols/debuginfod.h"
#include "tracepoints/elf/debug_file.h"
#include "tracepoints/module_key.h"

struct search {
	const struct qp_module *module;
	const char *roots[3]; /* the sysroot if there is one, then "/" */
	struct qp_module_files *files;
	char *problem; /* with the first place where the binary should have been */
};

static bool has_recorded_id(const struct qp_module *module, const struct qp_binary *binary)
{
	const char *id = qp_binary_build_id(binary);
	if (id && module->build_id)
		return g_ascii_strcasecmp(id, module->build_id) == 0;
	return qp_binary_recorded_key(binary) == module->key;
}

/* With no build ID in the recording, there is only the path to go by. */
static bool may_be_recorded(const struct qp_module *module, const struct qp_binary *binary)
{
	return !module->build_id &&
	       (!qp_binary_build_id(binary) ||
		module->key == qp_module_key(module->path, strlen(module->path)));
}

/* The first place is the expected one. Any other must prove itself by its build ID. */
static void try_binary(struct search *search, const char *root, const char *relative)
{
	if (search->files->binary)
		return;
	bool is_expected = !search->problem;
	g_autofree char *path = g_build_filename(root, relative, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(qp_binary) binary = qp_binary_open(path, &error);
	search->files->verified = binary && has_recorded_id(search->module, binary);
	if (search->files->verified ||
	    (binary && is_expected && may_be_recorded(search->module, binary)))
		search->files->binary = g_steal_pointer(&binary);
	else if (is_expected && binary)
		search->problem = g_strdup_printf(
			"%s was rebuilt or replaced since the recording (its build ID differs)",
			path);
	else if (is_expected)
		search->problem = g_strdup(error->message);
}

static void find_binary(struct search *search, const char *sysroot)
{
	const char *path = search->module->path;
	if (!path)
		return;
	for (const char **root = search->roots; *root; root++)
		try_binary(search, *root, path);
	g_autofree char *name = g_path_get_basename(path);
	if (sysroot)
		try_binary(search, sysroot, name);
}

static void find_debug_file(struct search *search)
{
	const struct qp_module *module = search->module;
	struct qp_module_files *files = search->files;
	struct qp_debug_request request = { module->path,
					    files->binary ? qp_binary_build_id(files->binary)
							  : module->build_id,
					    module->debug_link, module->debug_link_crc };
	if (!request.link && files->binary)
		request.link = dwelf_elf_gnu_debuglink(qp_binary_borrow_elf(files->binary),
						       &request.link_crc);
	files->debug = qp_debug_file_open(&request, search->roots);
	if (!files->debug && !(files->binary && qp_binary_has_dwarf(files->binary, "info")))
		files->debug = qp_debuginfod_open(request.build_id);
	files->verified |= files->debug && !files->binary;
}

static char *explain(const struct search *search)
{
	const struct qp_module_files *files = search->files;
	const char *path = search->module->path;
	if (!path)
		return g_strdup("the recording lost the path of their binary: record again, "
				"or give --symbols with the output of nm");
	if (!files->binary && !files->debug)
		return g_strdup_printf("%s: give --sysroot with a folder that holds the recorded "
				       "binary, or --symbols with the output of nm",
				       search->problem);
	if (!files->debug && qp_binary_is_stripped(files->binary))
		return g_strdup_printf(
			"%s is stripped and no debug file matches it: install its "
			"debug package, set DEBUGINFOD_URLS, or give --sysroot with a folder "
			"that holds the debug file",
			path);
	return g_strdup_printf(
		"%s has no symbol there: build it with -g and keep its local symbols", path);
}

void qp_module_files_init(struct qp_module_files *files, const struct qp_module *module,
			  const char *sysroot)
{
	*files = (struct qp_module_files){ 0 };
	struct search search = {
		module, { sysroot ? sysroot : "/", sysroot ? "/" : NULL }, files, NULL
	};
	find_binary(&search, sysroot);
	find_debug_file(&search);
	g_autofree char *reason = explain(&search);
	g_autofree char *valid = g_utf8_make_valid(reason, -1);
	files->reason = g_intern_string(valid);
	g_free(search.problem);
}

void qp_module_files_deinit(struct qp_module_files *files)
{
	qp_binary_close(files->binary);
	qp_binary_close(files->debug);
}
