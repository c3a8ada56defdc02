#include "runtime/recorder/probes/selection.h"

#include <fnmatch.h>
#include <gelf.h>

#include "common/names.h"
#include "runtime/recorder/pattern_details.h"
#include "runtime/recorder/probes/hazards.h"
#include "runtime/recorder/probes/symbols.h"
#include "tracepoints/symbols/symbol_name.h"

#define NAMES_IN_A_WARNING 5
#define ENTRY_HOOK "__cyg_profile_func_enter"

struct selection {
	const struct qp_probe_options *options;
	GPtrArray *probes;
	GHashTable *places;   /* of the probes, as text */
	GHashTable *warnings; /* a warning's text to the set of names that it applies to */
};

struct search {
	const char *pattern;
	GHashTable *exporters; /* a name to the first file that exports it */
	GArray *symbols;       /* of the file that is being searched */
	bool matched, found;
};

static void warn_later(struct selection *selection, const char *text, const char *name)
{
	GHashTable *names = g_hash_table_lookup(selection->warnings, text);
	if (!names) {
		names = g_hash_table_new(g_str_hash, g_str_equal);
		g_hash_table_insert(selection->warnings, g_strdup(text), names);
	}
	g_hash_table_add(names, (char *)name);
}

static void leave_out(struct selection *selection, const char *reason, const char *name)
{
	g_autofree char *text = g_strconcat("these are not probed, since they ", reason, NULL);
	warn_later(selection, text, name);
}

static void warn_now(void *text, void *names, G_GNUC_UNUSED void *unused)
{
	guint count;
	g_autofree char **list = (char **)g_hash_table_get_keys_as_array(names, &count);
	list[MIN(count, NAMES_IN_A_WARNING)] = NULL;
	g_autofree char *listed = g_strjoinv(", ", list);
	g_autofree char *more =
		count > NAMES_IN_A_WARNING
			? g_strdup_printf(" and %u more", count - NAMES_IN_A_WARNING)
			: g_strdup("");
	qp_warn("%s: %s%s", (char *)text, listed, more);
}

/* As for the dynamic linker, the first file's definition hides the others, which it often wraps. */
static bool is_hidden(struct search *search, struct qp_code_file *file, const char *name)
{
	const struct qp_code_file *first = g_hash_table_lookup(search->exporters, name);
	if (!first)
		g_hash_table_insert(search->exporters, (char *)name, file);
	return first && first != file;
}

static void add_probe(struct selection *selection, struct search *search,
		      const struct qp_probe *probe)
{
	search->found = true;
	if (g_hash_table_add(selection->places,
			     g_strdup_printf("%p %lx", (void *)probe->file, probe->offset)))
		g_ptr_array_add(selection->probes, g_memdup2(probe, sizeof(*probe)));
}

static bool have_one_in_common(const GArray *a, const GArray *b)
{
	for (guint i = 0; i < a->len; i++)
		for (guint j = 0; j < b->len; j++)
			if (g_array_index(a, uint64_t, i) == g_array_index(b, uint64_t, j))
				return true;
	return false;
}

/* Indirect functions may choose the same code, as memcpy() and memmove() do. */
static const char *name_with_sharers(const GArray *symbols, const struct qp_probe *probe,
				     const GArray *choices)
{
	g_autoptr(GString) names = g_string_new(probe->symbol);
	g_autoptr(GHashTable) resolvers = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_hash_table_add(resolvers, (void *)&probe->offset);
	for (guint i = 0; i < symbols->len; i++) {
		struct qp_function_symbol *other =
			&g_array_index(symbols, struct qp_function_symbol, i);
		if (!other->is_indirect || !g_hash_table_add(resolvers, &other->offset))
			continue;
		g_autoptr(GArray) others = qp_resolver_choices(probe->file, other->offset);
		if (have_one_in_common(choices, others))
			g_string_append_printf(names, QP_NAME_SEPARATOR "%s", other->name);
	}
	return qp_names_intern(names->str);
}

/* All of them or none, since the one that is left out may be the one that runs. */
static const char *add_implementations(struct selection *selection, struct search *search,
				       struct qp_probe probe)
{
	g_autoptr(GArray) choices = qp_resolver_choices(probe.file, probe.offset);
	bool is_in_vdso = g_str_equal(probe.symbol, "time") || strstr(probe.symbol, "gettimeofday");
	if (!choices->len || is_in_vdso)
		return "choose an implementation that qprof cannot find";
	probe.is_implementation = true;
	probe.names = name_with_sharers(search->symbols, &probe, choices);
	for (guint i = 0; i < choices->len; i++) {
		probe.offset = g_array_index(choices, uint64_t, i);
		if (qp_probe_obstacle(&probe))
			return qp_probe_obstacle(&probe);
	}
	for (guint i = 0; i < choices->len; i++) {
		probe.offset = g_array_index(choices, uint64_t, i);
		add_probe(selection, search, &probe);
	}
	return NULL;
}

static void consider(struct selection *selection, struct search *search, struct qp_code_file *file,
		     const struct qp_function_symbol *symbol)
{
	g_autofree char *source_name =
		g_strndup(symbol->name, qp_source_name(qp_text_of(symbol->name)).length);
	bool is_named = g_str_equal(search->pattern, symbol->name);
	/* Nobody calls a cold part, and only the dynamic linker calls a resolver. */
	if (!is_named && (strstr(symbol->name, ".cold") || strstr(symbol->name, ".resolver")))
		return;
	struct qp_function_place place = { file->key, file->path, symbol->offset, NULL };
	if (!qp_symbol_matches(qp_text_of(search->pattern), symbol->name, place) ||
	    (!symbol->is_local && is_hidden(search, file, symbol->name)))
		return;
	search->matched = true;
	struct qp_probe probe = { file, symbol->offset, qp_names_intern(symbol->name),
				  qp_names_intern(source_name),
				  .is_part = strstr(symbol->name, ".part.") };
	const struct qp_binary_symbol *here = qp_binary_function_at(file->binary, symbol->offset);
	bool is_folded = here && strstr(here->names, QP_NAME_SEPARATOR);
	probe.names = is_folded ? qp_names_intern(qp_recordable_names(here)) : probe.symbol;
	const char *obstacle = symbol->is_indirect ? add_implementations(selection, search, probe)
						   : qp_probe_obstacle(&probe);
	if (obstacle)
		leave_out(selection, obstacle, probe.symbol);
	else if (!symbol->is_indirect)
		add_probe(selection, search, &probe);
}

/* Goes through every symbol, since a pattern may name any of a function's aliases. */
static void search_file(struct selection *selection, struct search *search,
			struct qp_code_file *file)
{
	g_autoptr(GArray) symbols = qp_function_symbols(file);
	search->symbols = symbols;
	for (guint i = 0; i < symbols->len; i++)
		consider(selection, search, file,
			 &g_array_index(symbols, struct qp_function_symbol, i));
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
	return qp_fail(error,
		       "--probe '%s' matches no function of %s%s or of its libraries; one that was "
		       "inlined has no symbol, and a library that is opened later is given as "
		       "'PATTERN@/path/to/library'",
		       pattern, program->path,
		       is_stripped ? " (which is stripped: only what it exports has names)" : "");
}

/* A library that the process has loaded comes before whatever has its path by now. */
static struct qp_code_file *find_by_path(const GPtrArray *files, struct qp_code_files *opener,
					 const char *path)
{
	struct qp_code_file *present = qp_code_files_open_here(opener, path);
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	QP_FOR_EACH(struct qp_code_file, file, files)
		if (g_str_equal(file->path, present ? present->path : absolute))
			return file;
	return present;
}

static bool add_pattern(struct selection *selection, const char *pattern, GPtrArray *files,
			struct qp_code_files *opener, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*pattern ? pattern : "@", "@", 2);
	g_autoptr(GHashTable) exporters = g_hash_table_new(g_str_hash, g_str_equal);
	struct search search = { .pattern = parts[0], .exporters = exporters };
	if (parts[1] && strchr(parts[1], '/')) {
		struct qp_code_file *file = find_by_path(files, opener, parts[1]);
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

/* These suffixes keep apart static functions that share a name. The others mark a copy. */
static bool is_original(const struct qp_probe *probe)
{
	return !probe->is_implementation &&
	       g_regex_match_simple("^(\\.(lto_priv|llvm|__uniq)\\.[0-9]+)*$",
				    probe->symbol + strlen(probe->source_name), 0, 0);
}

/* Where several functions have the name, it is not known whose a clone is, and all stay apart. */
static void join_group(GPtrArray *group)
{
	struct qp_probe *identity = group->pdata[0];
	unsigned originals = 0;
	for (guint i = 0; group->len > 1 && i < group->len; i++) {
		struct qp_probe *probe = group->pdata[i];
		if (is_original(probe)) {
			identity = probe;
			originals++;
		}
	}
	QP_FOR_EACH(struct qp_probe, probe, group)
		probe->identity = originals > 1 ? probe : identity;
	if (originals <= 1 && identity->names == identity->symbol)
		identity->names = identity->source_name;
}

static void join_clones(const GPtrArray *probes)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							     (GDestroyNotify)g_ptr_array_unref);
	QP_FOR_EACH(struct qp_probe, probe, probes) {
		/* Code that other functions share must keep its own row. */
		bool is_shared = probe->names != probe->symbol && probe->names;
		g_autofree char *key =
			g_strdup_printf("%p %s", (void *)probe->file,
					is_shared ? probe->names : probe->source_name);
		if (!g_hash_table_contains(groups, key))
			g_hash_table_insert(groups, g_strdup(key), g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(groups, key), probe);
	}
	g_autoptr(GList) all = g_hash_table_get_values(groups);
	for (GList *group = all; group; group = group->next)
		join_group(group->data);
}

/* False if there is no safe way to see the function's returns. */
static bool choose_returns(struct selection *selection, const struct qp_hazards *hazards,
			   struct qp_probe *probe)
{
	const struct qp_flow *flow = &probe->flow;
	bool is_complete = flow->is_known && !flow->escapes;
	/* A return probe is the cheaper kind, and only a sample could notice one in such a leaf. */
	bool is_plain_leaf =
		!flow->may_use_stack && flow->extents->len == 1 && !selection->options->is_sampled;
	bool is_allowed = (!is_complete && selection->options->unsafe) ||
			  ((!is_complete || is_plain_leaf) && !qp_hazards_concern(hazards, probe));
	/* The kernel would stack one return probe for each round of a loop. */
	probe->has_return_probe = is_allowed && !flow->loops_to_start;
	if (flow->loops_to_start)
		warn_later(selection,
			   "these start with a loop, so each round of it takes a probe's time",
			   probe->symbol);
	if (is_complete || probe->has_return_probe)
		return true;
	if (!flow->is_known)
		leave_out(selection,
			  "cannot be decoded, and only --probe-unsafe can see their returns",
			  probe->symbol);
	else if (!flow->loops_to_start)
		warn_later(
			selection,
			"the program may unwind or switch stacks, so without --probe-unsafe a call "
			"of these ends where it jumps to another library or through a pointer",
			probe->symbol);
	return flow->is_known;
}

static void examine_probes(struct selection *selection, const GPtrArray *files)
{
	struct qp_hazards hazards;
	qp_hazards_init(&hazards, files);
	const struct qp_code_file *file = NULL;
	uint64_t hook_slot = 0;
	for (guint i = selection->probes->len; i--;) {
		struct qp_probe *probe = selection->probes->pdata[i];
		if (selection->options->has_hooks && probe->file != file)
			hook_slot = qp_import_slot(file = probe->file, ENTRY_HOOK);
		probe->is_instrumented =
			hook_slot && qp_function_uses_slot(probe->file, probe->offset, hook_slot);
		qp_flow_init(&probe->flow, probe->file, probe->offset);
		if (!choose_returns(selection, &hazards, probe))
			g_ptr_array_remove_index(selection->probes, i);
	}
	qp_hazards_deinit(&hazards);
	join_clones(selection->probes);
	QP_FOR_EACH(struct qp_probe, probe, selection->probes)
		if (probe->identity == probe)
			qp_code_file_rename(probe->file, probe->offset, probe->names);
}

static void destroy_probe(void *data)
{
	struct qp_probe *probe = data;
	if (probe->flow.edges)
		qp_flow_deinit(&probe->flow);
	g_free(probe);
}

GPtrArray *qp_probes_select(const struct qp_probe_options *options, GPtrArray *files,
			    struct qp_code_files *opener, GError **error)
{
	g_autoptr(GPtrArray) probes = g_ptr_array_new_with_free_func(destroy_probe);
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							       (GDestroyNotify)g_hash_table_unref);
	struct selection selection = { options, probes, places, warnings };
	bool ok = true;
	for (char **pattern = options->patterns; ok && *pattern; pattern++)
		ok = add_pattern(&selection, *pattern, files, opener, error);
	if (ok && probes->len > QP_MAX_PROBES)
		ok = qp_fail(error,
			     "--probe matches %u functions, and the limit is %d; narrow it, as in "
			     "'PATTERN@LIBRARY'",
			     probes->len, QP_MAX_PROBES);
	if (ok)
		examine_probes(&selection, files);
	g_hash_table_foreach(warnings, warn_now, NULL);
	if (ok && !probes->len)
		ok = qp_fail(error, "--probe matches only functions that cannot be probed; probe "
				    "their callers, or use --sample");
	return ok ? g_steal_pointer(&probes) : NULL;
}
