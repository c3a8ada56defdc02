#include "runtime/recorder/probes/selection.h"

#include <fnmatch.h>
#include <gelf.h>

#include "runtime/recorder/probes/hazards.h"
#include "runtime/recorder/probes/libraries.h"

#define NAMES_IN_A_WARNING 5

struct selection {
	GArray *probes;
	GHashTable *places;   /* of the probes, as text */
	GHashTable *left_out; /* a reason to the set of names that it applies to */
};

struct search {
	const char *glob;
	GHashTable *exporters; /* a name to the first file that exports it */
	bool matched, found;
};

static void leave_out(struct selection *selection, const char *reason, const char *name)
{
	GHashTable *names = g_hash_table_lookup(selection->left_out, reason);
	if (!names) {
		names = g_hash_table_new(g_str_hash, g_str_equal);
		g_hash_table_insert(selection->left_out, (char *)reason, names);
	}
	g_hash_table_add(names, (char *)name);
}

static void warn_of_left_out(void *reason, void *names, G_GNUC_UNUSED void *unused)
{
	guint count;
	g_autofree char **list = (char **)g_hash_table_get_keys_as_array(names, &count);
	list[MIN(count, NAMES_IN_A_WARNING)] = NULL;
	g_autofree char *text = g_strjoinv(", ", list);
	g_autofree char *more =
		count > NAMES_IN_A_WARNING
			? g_strdup_printf(" and %u more", count - NAMES_IN_A_WARNING)
			: g_strdup("");
	qp_warn("these are not probed, since they %s: %s%s", (char *)reason, text, more);
}

/* As for the dynamic linker, the first file's definition hides the others, which it often wraps. */
static bool is_hidden(struct search *search, const struct qp_probe *probe)
{
	const struct qp_code_file *first = g_hash_table_lookup(search->exporters, probe->name);
	if (!first)
		g_hash_table_insert(search->exporters, (char *)probe->name, probe->file);
	return first && first != probe->file;
}

static void consider(struct selection *selection, struct search *search, struct qp_probe *probe,
		     const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF ||
	    !probe->name || fnmatch(search->glob, probe->name, 0) != 0 ||
	    !qp_binary_file_offset(probe->file->binary, probe->offset, &probe->in_file) ||
	    (GELF_ST_BIND(symbol->st_info) != STB_LOCAL && is_hidden(search, probe)))
		return;
	search->matched = true;
	const char *obstacle = type == STT_GNU_IFUNC ? "only choose an implementation for this CPU"
						     : qp_probe_obstacle(probe);
	if (obstacle) {
		leave_out(selection, obstacle, probe->name);
		return;
	}
	search->found = true;
	if (g_hash_table_add(selection->places,
			     g_strdup_printf("%p %lx", (void *)probe->file, probe->offset)))
		g_array_append_vals(selection->probes, probe, 1);
}

/* Goes through every symbol, since a pattern may name any of a function's aliases. */
static void search_file(struct selection *selection, struct search *search,
			struct qp_code_file *file)
{
	Elf *elf = qp_binary_borrow_elf(file->binary);
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			struct qp_probe probe = { file, symbol.st_value,
						  .name = elf_strptr(elf, header.sh_link,
								     symbol.st_name) };
			consider(selection, search, &probe, &symbol);
		}
	}
}

static bool is_searched(const struct qp_code_file *file, const char *library)
{
	g_autofree char *name = g_path_get_basename(file->path);
	if (g_str_has_prefix(name, "ld-linux") || g_str_has_prefix(name, "libqprof") ||
	    gelf_getclass(qp_binary_borrow_elf(file->binary)) != ELFCLASS64)
		return false;
	g_autofree char *versioned = library ? g_strconcat(library, ".*", NULL) : NULL;
	return !library || fnmatch(library, name, 0) == 0 || fnmatch(versioned, name, 0) == 0;
}

static bool fail_to_match(const char *pattern, const GPtrArray *files, GError **error)
{
	const struct qp_code_file *program = files->len ? files->pdata[0] : NULL;
	if (!program)
		return qp_fail(
			error,
			"--probe '%s' matches nothing: the program is a script, or cannot be "
			"read; name the file to probe, as in 'PATTERN@/path/to/file'",
			pattern);
	bool is_static = qp_binary_is_static(program->binary);
	bool is_stripped = qp_binary_is_stripped(program->binary);
	if (is_static && is_stripped)
		return qp_fail(
			error,
			"--probe '%s' matches nothing: %s is static and stripped, so it has no "
			"names and no libraries; use a build that is not stripped, or --sample",
			pattern, program->path);
	if (is_static)
		return qp_fail(
			error,
			"--probe '%s' matches no function of %s, which is static and so has no "
			"libraries; `nm` lists its names",
			pattern, program->path);
	return qp_fail(
		error,
		"--probe '%s' matches no function of %s%s or of its libraries; C++ names are "
		"matched mangled ('*name*'), and a library that is opened later is given as "
		"'PATTERN@/path/to/library'",
		pattern, program->path,
		is_stripped ? " (which is stripped: only what it exports has names)" : "");
}

static bool add_pattern(struct selection *selection, const char *pattern, GPtrArray *files,
			struct qp_code_files *opener, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*pattern ? pattern : "@", "@", 2);
	g_autoptr(GHashTable) exporters = g_hash_table_new(g_str_hash, g_str_equal);
	struct search search = { .glob = parts[0], .exporters = exporters };
	if (parts[1] && strchr(parts[1], '/')) {
		struct qp_code_file *file = qp_code_files_open_here(opener, parts[1]);
		if (!file)
			return qp_fail(error, "cannot probe %s: it is missing, or no ELF file",
				       parts[1]);
		if (!g_ptr_array_find(files, file, NULL))
			g_ptr_array_add(files, file);
		if (is_searched(file, NULL))
			search_file(selection, &search, file);
		if (!search.matched)
			return qp_fail(
				error,
				"--probe '%s' matches nothing; `nm -D` lists a library's names",
				pattern);
	} else {
		QP_FOR_EACH(struct qp_code_file, file, files)
			if (is_searched(file, parts[1]))
				search_file(selection, &search, file);
	}
	if (!search.matched)
		return fail_to_match(pattern, files, error);
	return search.found || qp_fail(error,
				       "--probe '%s' matches only functions that cannot be probed; "
				       "probe their callers, or use --sample",
				       pattern);
}

GArray *qp_probes_select(const struct qp_probe_options *options, struct qp_address_spaces *spaces,
			 const struct qp_source_target *target, GError **error)
{
	g_autoptr(GPtrArray) files = qp_libraries_of(spaces, target);
	g_autoptr(GArray) probes = g_array_new(false, false, sizeof(struct qp_probe));
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) left_out =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	struct selection selection = { probes, places, left_out };
	bool ok = true;
	for (char **pattern = options->patterns; ok && *pattern; pattern++)
		ok = add_pattern(&selection, *pattern, files, spaces->files, error);
	g_hash_table_foreach(left_out, warn_of_left_out, NULL);
	if (ok && probes->len > QP_MAX_PROBES)
		ok = qp_fail(error,
			     "--probe matches %u functions, and the limit is %d; narrow it, as in "
			     "'PATTERN@LIBRARY'",
			     probes->len, QP_MAX_PROBES);
	if (!ok || !qp_probes_check_hazards(probes, files, options->unsafe, error))
		return NULL;
	return g_steal_pointer(&probes);
}
