#include "analyzer/symbols/symbolizer.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "analyzer/symbols/files.h"
#include "analyzer/symbols/inlined.h"
#include "analyzer/symbols/listing.h"
#include "analyzer/symbols/spelling.h"

#define NO_MAP_REASON                                                                              \
	"the trace does not say which binary holds them: enable the events "                       \
	"lttng_ust_statedump:* and the vpid context, or give --symbols with the output of nm"

/* What was found for one description of a module. A fuller description gets its own. */
struct source {
	struct qp_module description;
	struct qp_module_files files;
	struct qp_lines *lines;
	struct qp_inlined *inlined;
	bool looked_for_lines, warned;
	bool has_sites; /* known once `inlined` is made */
};

struct qp_symbolizer {
	GRecMutex lock; /* hosts are read on threads of their own */
	char *sysroot;
	struct qp_symbol_table *listing;
	GHashTable *sources;    /* struct qp_module, by value, to struct source */
	GHashTable *named_from; /* struct qp_function to the struct source that was tried */
	GHashTable *unplaced;   /* those of them whose line was not looked for */
	struct qp_short_names *short_names;
	GStringChunk *texts;
	bool uses_full_names;
};

static guint hash_module(const void *module)
{
	return g_int64_hash(&((const struct qp_module *)module)->key);
}

static gboolean equal_modules(const void *left, const void *right)
{
	const struct qp_module *a = left, *b = right;
	return a->key == b->key && g_strcmp0(a->path, b->path) == 0 &&
	       g_strcmp0(a->build_id, b->build_id) == 0 &&
	       g_strcmp0(a->debug_link, b->debug_link) == 0;
}

static void destroy_source(void *pointer)
{
	struct source *source = pointer;
	qp_inlined_destroy(source->inlined);
	qp_lines_destroy(source->lines);
	qp_module_files_deinit(&source->files);
	g_free(source->description.path);
	g_free(source->description.build_id);
	g_free(source->description.debug_link);
	g_free(source);
}

struct qp_symbolizer *qp_symbolizer_create(const char *sysroot, const char *nm_listing,
					   GError **error)
{
	if (sysroot && !g_file_test(sysroot, G_FILE_TEST_IS_DIR)) {
		qp_fail(error, "%s is not a folder: --sysroot needs a copy of the target's files",
			sysroot);
		return NULL;
	}
	struct qp_symbol_table *listing = NULL;
	if (nm_listing && !(listing = qp_listing_read(nm_listing, error)))
		return NULL;
	struct qp_symbolizer *symbolizer = g_new0(struct qp_symbolizer, 1);
	g_rec_mutex_init(&symbolizer->lock);
	symbolizer->sysroot = g_strdup(sysroot);
	symbolizer->listing = listing;
	symbolizer->sources =
		g_hash_table_new_full(hash_module, equal_modules, NULL, destroy_source);
	symbolizer->named_from = g_hash_table_new(NULL, NULL);
	symbolizer->unplaced = g_hash_table_new(NULL, NULL);
	symbolizer->short_names = qp_short_names_create();
	symbolizer->texts = g_string_chunk_new(4096);
	return symbolizer;
}

void qp_symbolizer_destroy(struct qp_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	g_string_chunk_free(symbolizer->texts);
	qp_short_names_destroy(symbolizer->short_names);
	g_hash_table_unref(symbolizer->unplaced);
	g_hash_table_unref(symbolizer->named_from);
	g_hash_table_unref(symbolizer->sources);
	qp_symbol_table_destroy(symbolizer->listing);
	g_rec_mutex_clear(&symbolizer->lock);
	g_free(symbolizer->sysroot);
	g_free(symbolizer);
}

/* NULL for no module, which all that take a source accept. */
static struct source *source_of(struct qp_symbolizer *symbolizer, const struct qp_module *module)
{
	if (!module)
		return NULL;
	struct source *source = g_hash_table_lookup(symbolizer->sources, module);
	if (source)
		return source;
	source = g_new0(struct source, 1);
	source->description = (struct qp_module){ .key = module->key,
						  .path = g_strdup(module->path),
						  .build_id = g_strdup(module->build_id),
						  .debug_link = g_strdup(module->debug_link) };
	qp_module_files_init(&source->files, module, symbolizer->sysroot);
	g_hash_table_insert(symbolizer->sources, &source->description, source);
	return source;
}

static struct qp_lines *lines_of(struct source *source)
{
	if (!source)
		return NULL;
	if (!source->looked_for_lines) {
		source->looked_for_lines = true;
		if (source->files.debug)
			source->lines = qp_lines_create(source->files.debug);
		if (!source->lines && source->files.binary)
			source->lines = qp_lines_create(source->files.binary);
	}
	return source->lines;
}

static const struct qp_binary_symbol *symbol_in_files(struct source *source, uint64_t offset)
{
	const struct qp_binary_symbol *symbol = NULL;
	if (source && source->files.debug)
		symbol = qp_binary_function_at(source->files.debug, offset);
	if (source && source->files.binary && !symbol)
		symbol = qp_binary_function_at(source->files.binary, offset);
	return symbol;
}

bool qp_path_is_library(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	return name[0] == '[' || g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

/* Nothing vouches for such a symbol but that a function starts exactly where one was called. */
static const char *name_if_start(const struct qp_binary_symbol *symbol, uint64_t offset)
{
	return symbol && symbol->offset == offset ? symbol->names : NULL;
}

static const char *listed_name(struct qp_symbolizer *symbolizer, const struct qp_function *function)
{
	const char *path = function->module ? function->module->path : NULL;
	if (!symbolizer->listing || (path && qp_path_is_library(path)))
		return NULL;
	return name_if_start(qp_symbol_table_at(symbolizer->listing, function->offset),
			     function->offset);
}

static const char *recorded_name(const struct qp_function *function)
{
	return function->module ? qp_module_recorded_name(function->module, function->offset)
				: NULL;
}

static const char *unverified_name(struct source *source, uint64_t offset)
{
	const char *name = name_if_start(symbol_in_files(source, offset), offset);
	if (name && !source->warned) {
		source->warned = true;
		qp_warn("the recording has no build ID for %s: its names are right only if it was "
			"not rebuilt since (link it with -Wl,--build-id)",
			source->description.path);
	}
	return name;
}

/* From the most trustworthy witness to the least. */
static const char *find_symbol(struct qp_symbolizer *symbolizer, struct source *source,
			       const struct qp_function *function)
{
	const char *name = recorded_name(function);
	/* A stripped binary had only its exported symbols to give the recording. */
	const struct qp_binary_symbol *symbol =
		!name || source->files.debug ? symbol_in_files(source, function->offset) : NULL;
	bool is_verified = symbol && source->files.verified;
	if (name && !(is_verified && symbol->names != symbol->name))
		return name;
	if (is_verified)
		return symbol->names;
	name = listed_name(symbolizer, function);
	return name || !source ? name : unverified_name(source, function->offset);
}

/* Takes `text`. An equal old string stays, since someone may hold it. */
static void replace(char **field, char *text)
{
	if (g_strcmp0(*field, text) == 0) {
		g_free(text);
		return;
	}
	g_free(*field);
	*field = text;
}

/* A binary that may have been rebuilt gives a line only where it agrees about the name. */
static bool files_describe(struct source *source, uint64_t offset, const char *symbol)
{
	if (!source || source->files.verified)
		return source != NULL;
	return symbol &&
	       g_strcmp0(symbol, name_if_start(symbol_in_files(source, offset), offset)) == 0;
}

/*
 * Lines cost a binary's whole debug information, 12 MiB for libc, and a stack shows none but
 * those of lambdas and coroutines.
 */
static bool needs_line(const struct qp_function *function)
{
	return function->is_recorded || function->is_dropped || function->in_backtrace ||
	       function->inherited || !qp_figures_are_empty(&function->figures) ||
	       (function->name && strpbrk(function->name, ":({["));
}

static void describe(struct qp_symbolizer *symbolizer, struct source *source,
		     struct qp_function *function)
{
	const char *symbol = find_symbol(symbolizer, source, function);
	g_hash_table_remove(symbolizer->unplaced, function);
	if (symbol) {
		replace(&function->name, qp_shown_name(symbol));
		function->unnamed_reason = NULL;
	} else {
		replace(&function->name, g_strdup_printf("0x%" PRIx64, function->address));
		function->unnamed_reason =
			source ? source->files.reason : g_intern_static_string(NO_MAP_REASON);
	}
	if (function->file && qp_offset_is_inlined(function->offset))
		return;
	if (!needs_line(function)) {
		g_hash_table_add(symbolizer->unplaced, function);
		return;
	}
	struct qp_source_line place = { 0 };
	if (files_describe(source, function->offset, symbol) && lines_of(source))
		qp_lines_definition(source->lines, function->offset, &place);
	replace(&function->file, g_strdup(place.file));
	function->line = place.line;
}

const char *qp_symbolizer_name(struct qp_symbolizer *symbolizer, struct qp_function *function)
{
	if (function->inherited_from) {
		qp_symbolizer_name(symbolizer, function->inherited_from);
		return qp_function_name_inherited(function);
	}
	if (function->kind == QP_FUNCTION_LABEL)
		return function->name;
	g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&symbolizer->lock);
	struct source *source = source_of(symbolizer, function->module);
	bool is_settled =
		function->name && g_hash_table_lookup(symbolizer->named_from, function) == source &&
		!(function->unnamed_reason && recorded_name(function)) &&
		!(!function->file && g_hash_table_contains(symbolizer->unplaced, function) &&
		  needs_line(function));
	if (!is_settled) {
		describe(symbolizer, source, function);
		g_hash_table_insert(symbolizer->named_from, function, source);
	}
	return function->name;
}

/* With sites a function's row is exact, so its inlined copies get another. */
static struct qp_function *inlined_function(struct qp_functions *functions,
					    const struct qp_sampled_place *place,
					    const struct qp_inlined_frame *frame, bool has_sites)
{
	uint64_t offset = has_sites ? frame->marked_offset : frame->offset;
	struct qp_function *function =
		qp_functions_code(functions, place->module, offset, offset + place->bias);
	if (qp_offset_is_inlined(offset) && !qp_module_recorded_name(place->module, offset)) {
		g_autofree char *shown = qp_shown_name(frame->function.symbol);
		g_autofree char *marked = g_strconcat(shown, " [inlined]", NULL);
		qp_module_record_name(place->module, offset,
				      has_sites ? marked : frame->function.symbol);
	}
	/* A filter's pattern may have the line, and is compared before the function has a row. */
	if (!function->file) {
		replace(&function->file, g_strdup(frame->function.definition.file));
		function->line = frame->function.definition.line;
	}
	return function;
}

void qp_symbolizer_functions_at(struct qp_symbolizer *symbolizer, struct qp_functions *functions,
				const struct qp_sampled_place *place, GPtrArray *found)
{
	g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&symbolizer->lock);
	struct source *source =
		place->module && place->module->path ? source_of(symbolizer, place->module) : NULL;
	struct qp_binary *symbols = NULL;
	if (source && source->files.verified)
		symbols = source->files.debug ? source->files.debug : source->files.binary;
	uint64_t start =
		symbols ? qp_binary_whole_function(symbols, place->function) : place->function;
	g_ptr_array_add(found,
			qp_functions_code(functions, place->module, start, start + place->bias));
	if (!symbols || !lines_of(source))
		return;
	if (!source->inlined) {
		source->inlined = qp_inlined_create(source->lines, symbols);
		source->has_sites = qp_binary_has_sites(symbols);
	}
	const GArray *frames = qp_inlined_borrow_frames(source->inlined, place->offset);
	for (guint i = 0; i < frames->len; i++)
		g_ptr_array_add(found,
				inlined_function(functions, place,
						 &g_array_index(frames, struct qp_inlined_frame, i),
						 source->has_sites));
}

void qp_symbolizer_list(struct qp_symbolizer *symbolizer, const struct qp_function *function)
{
	qp_short_names_add_function(symbolizer->short_names, function);
}

const char *qp_symbolizer_short_name(struct qp_symbolizer *symbolizer, struct qp_function *function)
{
	qp_symbolizer_name(symbolizer, function);
	g_autofree char *name = qp_short_name(symbolizer->short_names, function);
	return g_string_chunk_insert_const(symbolizer->texts, name);
}

const char *qp_symbolizer_label(struct qp_symbolizer *symbolizer, struct qp_function *function)
{
	return symbolizer->uses_full_names ? qp_symbolizer_name(symbolizer, function)
					   : qp_symbolizer_short_name(symbolizer, function);
}

char *qp_symbolizer_shorten(struct qp_symbolizer *symbolizer, const char *name)
{
	return symbolizer->uses_full_names ? g_strdup(name)
					   : qp_short_names_find(symbolizer->short_names, name);
}

void qp_symbolizer_use_full_names(struct qp_symbolizer *symbolizer)
{
	symbolizer->uses_full_names = true;
}

bool qp_symbolizer_uses_full_names(const struct qp_symbolizer *symbolizer)
{
	return symbolizer->uses_full_names;
}

bool qp_symbolizer_line(struct qp_symbolizer *symbolizer, const struct qp_module *module,
			uint64_t offset, const char **file, uint32_t *line)
{
	g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&symbolizer->lock);
	struct qp_lines *lines = lines_of(source_of(symbolizer, module));
	struct qp_source_line place;
	if (!lines || !qp_lines_at(lines, offset, &place))
		return false;
	*file = place.file;
	*line = place.line;
	return true;
}

bool qp_symbolizer_function_start(struct qp_symbolizer *symbolizer, const struct qp_module *module,
				  uint64_t offset, uint64_t *start)
{
	g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&symbolizer->lock);
	const struct qp_binary_symbol *symbol =
		symbol_in_files(source_of(symbolizer, module), offset);
	if (symbol)
		*start = symbol->offset;
	return symbol != NULL;
}

char *qp_symbolizer_variable(struct qp_symbolizer *symbolizer, const struct qp_module *module,
			     uint64_t offset)
{
	const struct qp_module_files *files = &source_of(symbolizer, module)->files;
	struct qp_binary *file = files->debug ? files->debug : files->binary;
	const struct qp_binary_symbol *symbol =
		file && files->verified ? qp_binary_variable_at(file, offset) : NULL;
	if (!symbol)
		return NULL;
	g_autofree char *name = qp_shown_name(symbol->name);
	return offset == symbol->offset
		       ? g_steal_pointer(&name)
		       : g_strdup_printf("%s+%" PRIu64, name, offset - symbol->offset);
}

uint64_t qp_symbolizer_entry_point(struct qp_symbolizer *symbolizer, const struct qp_module *module)
{
	g_autoptr(GRecMutexLocker) locker G_GNUC_UNUSED = g_rec_mutex_locker_new(&symbolizer->lock);
	const struct qp_binary *binary = source_of(symbolizer, module)->files.binary;
	GElf_Ehdr header;
	return binary && gelf_getehdr(qp_binary_borrow_elf(binary), &header) ? header.e_entry : 0;
}
