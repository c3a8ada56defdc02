#include "tracepoints/elf/lines.h"
#include "common/numbers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define MAX_NESTING 256

struct range {
	uint64_t begin, end;
	Dwarf_Die die;
};

struct qp_lines {
	Dwarf *dwarf;
	/* Of struct range, sorted. libdw's own look-up needs .debug_aranges, which clang omits. */
	GArray *units;
	/* A unit's address in memory to the ranges of its functions, gathered on first use. */
	GHashTable *functions;
	GStringChunk *files;
};

static int add_ranges(Dwarf_Die *die, void *ranges)
{
	Dwarf_Addr base, begin, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &begin, &end)) > 0;) {
		/* The linker leaves the code that it discards at address 0. */
		if (begin != 0 && begin < end)
			g_array_append_vals(ranges, &(struct range){ begin, end, *die }, 1);
	}
	return DWARF_CB_OK;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return qp_smaller_first(a->begin, b->begin);
}

static int compare_offset_with_range(const void *key, const void *element)
{
	const uint64_t *offset = key;
	const struct range *range = element;
	return (*offset >= range->end) - (*offset < range->begin);
}

static Dwarf_Die *die_at(GArray *ranges, uint64_t offset)
{
	if (ranges->len == 0)
		return NULL;
	struct range *range = bsearch(&offset, ranges->data, ranges->len, sizeof(*range),
				      compare_offset_with_range);
	return range ? &range->die : NULL;
}

struct qp_lines *qp_lines_create(const struct qp_binary *binary)
{
	Dwarf *dwarf = dwarf_begin_elf(qp_binary_borrow_elf(binary), DWARF_C_READ, NULL);
	if (!dwarf)
		return NULL;
	struct qp_lines *lines = g_new0(struct qp_lines, 1);
	lines->dwarf = dwarf;
	lines->files = g_string_chunk_new(4096);
	lines->units = g_array_new(FALSE, FALSE, sizeof(struct range));
	lines->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		add_ranges(&die, lines->units);
	g_array_sort(lines->units, compare_ranges);
	if (lines->units->len == 0)
		g_clear_pointer(&lines, qp_lines_destroy);
	return lines;
}

void qp_lines_destroy(struct qp_lines *lines)
{
	if (!lines)
		return;
	g_hash_table_unref(lines->functions);
	g_array_unref(lines->units);
	g_string_chunk_free(lines->files);
	dwarf_end(lines->dwarf);
	g_free(lines);
}

static bool make_line(struct qp_lines *lines, Dwarf_Die *unit, const char *file, int line,
		      struct qp_source_line *ret)
{
	if (!file || line <= 0)
		return false;
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	g_autofree char *path =
		folder && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder) : NULL;
	g_autofree char *valid = g_utf8_make_valid(path ? path : file, -1);
	*ret = (struct qp_source_line){ g_string_chunk_insert_const(lines->files, valid),
					(uint32_t)line };
	return true;
}

bool qp_lines_at(struct qp_lines *lines, uint64_t offset, struct qp_source_line *ret)
{
	Dwarf_Die *unit = die_at(lines->units, offset);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, offset) : NULL;
	int line;
	return row && dwarf_lineno(row, &line) == 0 &&
	       make_line(lines, unit, dwarf_linesrc(row, NULL, NULL), line, ret);
}

static GArray *functions_of(struct qp_lines *lines, Dwarf_Die *unit)
{
	GArray *functions = g_hash_table_lookup(lines->functions, unit->addr);
	if (!functions) {
		functions = g_array_new(FALSE, FALSE, sizeof(struct range));
		dwarf_getfuncs(unit, add_ranges, functions, 0);
		g_array_sort(functions, compare_ranges);
		g_hash_table_insert(lines->functions, unit->addr, functions);
	}
	return functions;
}

/* dwarf_decl_file() takes file 0 for none; in DWARF 5, as clang writes it, it is the main one. */
static const char *declaring_file(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Half version;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* The first instruction's line is second best: it may be that of an inlined callee. */
bool qp_lines_definition(struct qp_lines *lines, uint64_t offset, struct qp_source_line *ret)
{
	Dwarf_Die *unit = die_at(lines->units, offset);
	Dwarf_Die *function = unit ? die_at(functions_of(lines, unit), offset) : NULL;
	int line;
	return (function && dwarf_decl_line(function, &line) == 0 &&
		make_line(lines, unit, declaring_file(function), line, ret)) ||
	       qp_lines_at(lines, offset, ret);
}

/* Moves to the block or inlined call within the scope that holds the offset. */
static bool descend(Dwarf_Die *scope, uint64_t offset)
{
	for (int result = dwarf_child(scope, scope); result == 0;
	     result = dwarf_siblingof(scope, scope)) {
		int tag = dwarf_tag(scope);
		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, offset) > 0)
			return true;
	}
	return false;
}

static const char *symbol_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
	/* Any other is an assembler's name, such as those that glibc gives its inner calls. */
	bool is_mangled = name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"));
	return is_mangled ? name : dwarf_diename(function);
}

void qp_lines_inlined_at(struct qp_lines *lines, uint64_t offset, GArray *inlined)
{
	Dwarf_Die *unit = die_at(lines->units, offset);
	Dwarf_Die *function = unit ? die_at(functions_of(lines, unit), offset) : NULL;
	if (!function)
		return;
	Dwarf_Die scope = *function;
	const char *outer = symbol_of(function);
	for (int depth = 0; depth < MAX_NESTING && descend(&scope, offset); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		struct qp_inlined_function found = { .symbol = symbol_of(&scope) };
		/* GCC describes a part of a function as that function, inlined into itself. */
		if (!found.symbol || g_strcmp0(found.symbol, outer) == 0)
			continue;
		int line;
		if (dwarf_decl_line(&scope, &line) == 0)
			make_line(lines, unit, declaring_file(&scope), line, &found.definition);
		g_array_append_val(inlined, found);
		outer = found.symbol;
	}
}
