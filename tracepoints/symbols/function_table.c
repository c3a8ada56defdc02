#include "tracepoints/symbols/function_table.h"

#include <string.h>

#include "tracepoints/module_key.h"
#include "tracepoints/packed/format.h"
#include "tracepoints/symbols/qualified_name.h"
#include "tracepoints/symbols/symbol_name.h"

#define RADIX_BITS 11
#define RADIX (1 << RADIX_BITS)
#define LAST_NAME QP_NAME_SEPARATOR QP_MORE_NAMES

/* The symbols of one offset. */
struct group {
	struct qp_binary_symbol *symbols;
	size_t count;
};

/* A set of the hashes of the symbols by which coroutines are called. */
struct coroutines {
	uint64_t *hashes;
	size_t capacity;
};

/* Counts the bytes while `bytes` is NULL. */
struct output {
	char *bytes;
	size_t size;
};

/* A radix sort, since qsort() allocates, and a program's start waits for this. */
static bool sort_by_offset(struct qp_function_table *table, const struct qp_allocator *allocator)
{
	size_t size = table->count * sizeof(*table->symbols);
	size_t scratch_size = (RADIX + 1) * sizeof(size_t) + size;
	size_t *starts = allocator->allocate(scratch_size);
	if (!starts)
		return false;
	struct qp_binary_symbol *from = table->symbols, *to = (void *)(starts + RADIX + 1);
	uint64_t bits = 0;
	for (size_t i = 0; i < table->count; i++)
		bits |= from[i].offset;
	for (unsigned shift = 0; shift < 64 && bits >> shift; shift += RADIX_BITS) {
		memset(starts, 0, (RADIX + 1) * sizeof(*starts));
		for (size_t i = 0; i < table->count; i++)
			starts[1 + (from[i].offset >> shift) % RADIX]++;
		for (size_t digit = 1; digit < RADIX; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < table->count; i++)
			to[starts[(from[i].offset >> shift) % RADIX]++] = from[i];
		struct qp_binary_symbol *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != table->symbols)
		memcpy(table->symbols, from, size);
	allocator->release(starts, scratch_size);
	return true;
}

static struct group group_at(const struct qp_function_table *table, size_t first)
{
	struct group group = { table->symbols + first, 1 };
	while (first + group.count < table->count &&
	       group.symbols[group.count].offset == group.symbols->offset)
		group.count++;
	return group;
}

static struct qp_text source_name(const struct qp_binary_symbol *symbol)
{
	return qp_source_name(qp_text_of(symbol->name));
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* The variants of a C++ constructor or destructor differ in one digit, which this takes for 0. */
static int spelling_at(struct qp_text name, size_t i)
{
	if (i == name.length)
		return 0;
	bool may_be_variant = i > 1 && name.at[i] >= '0' && name.at[i] <= '5' &&
			      (name.at[i - 1] == 'C' || name.at[i - 1] == 'D' ||
			       (name.at[i - 1] == 'I' && name.at[i - 2] == 'C'));
	return may_be_variant && is_mangled(name.at) ? '0' : (unsigned char)name.at[i];
}

static int compare_spellings(const struct qp_binary_symbol *left,
			     const struct qp_binary_symbol *right)
{
	struct qp_text a = source_name(left), b = source_name(right);
	size_t i = 0;
	while (i < a.length && i < b.length && a.at[i] == b.at[i])
		i++;
	while (spelling_at(a, i) && spelling_at(a, i) == spelling_at(b, i))
		i++;
	return spelling_at(a, i) - spelling_at(b, i);
}

/* Methods named getC1() and getC2() are spelled like variants, but are two functions. */
static bool is_same_function(const struct qp_binary_symbol *a, const struct qp_binary_symbol *b)
{
	/* What a binary exports is in both of its tables. */
	if (strcmp(a->name, b->name) == 0)
		return true;
	if (compare_spellings(a, b) != 0)
		return false;
	char a_name[QP_QUALIFIED_NAME_SIZE], b_name[QP_QUALIFIED_NAME_SIZE];
	qp_qualified_name(qp_text_of(a->name), a_name);
	qp_qualified_name(qp_text_of(b->name), b_name);
	return strcmp(a_name, b_name) == 0;
}

static bool comes_before(const struct qp_binary_symbol *a, const struct qp_binary_symbol *b)
{
	int by_bytes = strcmp(a->name, b->name);
	int order = by_bytes ? compare_spellings(a, b) : 0;
	return (order ? order : by_bytes) < 0;
}

/* Shell's sort. It puts the symbols of one function next to each other. */
static void sort_by_name(struct group group)
{
	for (size_t gap = group.count; gap > 1;) {
		gap = gap / 3 + 1;
		for (size_t i = gap; i < group.count; i++) {
			struct qp_binary_symbol moved = group.symbols[i];
			size_t at = i;
			for (; at >= gap && comes_before(&moved, &group.symbols[at - gap]);
			     at -= gap)
				group.symbols[at] = group.symbols[at - gap];
			group.symbols[at] = moved;
		}
	}
}

/* People know "nanosleep", not "__nanosleep"; "free", not "cfree"; "open", not "open64". */
static bool is_better_known(const struct qp_binary_symbol *a, const struct qp_binary_symbol *b)
{
	size_t a_obscurity = 2 * strspn(a->name, "_") + a->is_local;
	size_t b_obscurity = 2 * strspn(b->name, "_") + b->is_local;
	if (a_obscurity != b_obscurity)
		return a_obscurity < b_obscurity;
	return strlen(a->name) < strlen(b->name);
}

static struct qp_binary_symbol merge(struct group group)
{
	struct qp_binary_symbol best = *group.symbols;
	uint64_t size = best.size;
	for (size_t i = 1; i < group.count; i++) {
		if (is_better_known(&group.symbols[i], &best))
			best = group.symbols[i];
		size = size > group.symbols[i].size ? size : group.symbols[i].size;
	}
	best.size = size;
	best.names = best.name;
	return best;
}

/* A library's reserved names, such as "__libc_free", stand for functions that have plain ones. */
static bool is_second_name(const struct qp_binary_symbol *symbol)
{
	const char *name = symbol->name;
	bool is_reserved = name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
	/* In C++ every inline function and template is weak. */
	return !is_mangled(name) && (is_reserved || symbol->is_alias);
}

/* The first symbol after `previous`, which may be NULL, that is another function's. */
static const struct qp_binary_symbol *next_function(struct group group,
						    const struct qp_binary_symbol *previous)
{
	for (const struct qp_binary_symbol *symbol = previous ? previous + 1 : group.symbols;
	     symbol < group.symbols + group.count; symbol++)
		if (!is_second_name(symbol) && !(previous && is_same_function(previous, symbol)))
			return symbol;
	return NULL;
}

static uint64_t *find_coroutine(struct coroutines coroutines, struct qp_text name, uint64_t *hash)
{
	*hash = qp_module_key(name.at, name.length);
	size_t index = *hash % coroutines.capacity;
	while (coroutines.hashes[index] && coroutines.hashes[index] != *hash)
		index = (index + 1) % coroutines.capacity;
	return &coroutines.hashes[index];
}

static bool is_coroutine(struct coroutines coroutines, const struct qp_binary_symbol *symbol)
{
	uint64_t hash;
	struct qp_text unused;
	return coroutines.capacity && *find_coroutine(coroutines, source_name(symbol), &hash) &&
	       !qp_coroutine_part(qp_text_of(symbol->name), &unused);
}

/* Only the symbols of its other parts show that a function is a coroutine. Returns their count. */
static size_t add_coroutines(const struct qp_function_table *table, struct coroutines coroutines)
{
	size_t count = 0;
	for (size_t i = 0; i < table->count; i++) {
		struct qp_text name;
		if (!strchr(table->symbols[i].name, '.') ||
		    !qp_coroutine_part(qp_text_of(table->symbols[i].name), &name))
			continue;
		count++;
		uint64_t hash;
		uint64_t *place =
			coroutines.hashes ? find_coroutine(coroutines, name, &hash) : NULL;
		if (place)
			*place = hash;
	}
	return count;
}

static void append(struct output *output, const char *bytes, size_t size)
{
	if (output->bytes)
		memcpy(output->bytes + output->size, bytes, size);
	output->size += size;
}

static void append_name(struct output *output, const struct qp_binary_symbol *symbol,
			struct coroutines coroutines)
{
	append(output, symbol->name, strlen(symbol->name));
	if (is_coroutine(coroutines, symbol))
		append(output, QP_FIRST_LEG_SUFFIX, strlen(QP_FIRST_LEG_SUFFIX));
}

/* Writes nothing if one symbol says it all. A list too long to record is followed by a cut copy. */
static void write_names(struct output *output, struct group group, struct coroutines coroutines)
{
	/* Nearly all groups are such, and reading a name costs a cache miss. */
	if (group.count == 1 && !coroutines.capacity)
		return;
	const struct qp_binary_symbol *first = next_function(group, NULL);
	if (!first || !(next_function(group, first) || is_coroutine(coroutines, first)))
		return;
	size_t start = output->size, fitting = 0;
	for (const struct qp_binary_symbol *at = first; at; at = next_function(group, at)) {
		if (at != first)
			append(output, QP_NAME_SEPARATOR, strlen(QP_NAME_SEPARATOR));
		append_name(output, at, coroutines);
		if (output->size - start + sizeof(LAST_NAME) <= QP_PACKED_MAX_TEXT)
			fitting = output->size - start;
	}
	append(output, "", 1);
	if (output->size - start <= QP_PACKED_MAX_TEXT)
		return;
	append(output, output->bytes ? output->bytes + start : NULL, fitting);
	append(output, fitting ? LAST_NAME : "", fitting ? sizeof(LAST_NAME) : 1);
}

static bool merge_groups(struct qp_function_table *table, struct coroutines coroutines,
			 const struct qp_allocator *allocator)
{
	struct output output = { 0 };
	struct group group;
	for (size_t i = 0; i < table->count; i += group.count) {
		group = group_at(table, i);
		sort_by_name(group);
		write_names(&output, group, coroutines);
	}
	if (output.size && !(table->joined_names = allocator->allocate(output.size)))
		return false;
	table->joined_size = output.size;

	output = (struct output){ table->joined_names, 0 };
	size_t count = 0;
	for (size_t i = 0; i < table->count; i += group.count) {
		group = group_at(table, i);
		struct qp_binary_symbol merged = merge(group);
		size_t start = output.size;
		write_names(&output, group, coroutines);
		if (output.size > start)
			merged.names = output.bytes + start;
		table->symbols[count++] = merged;
	}
	table->count = count;
	return true;
}

bool qp_function_table_build(struct qp_function_table *table, const struct qp_allocator *allocator)
{
	if (!table->count)
		return true;
	struct coroutines coroutines = { NULL,
					 2 * add_coroutines(table, (struct coroutines){ 0 }) };
	size_t size = coroutines.capacity * sizeof(*coroutines.hashes);
	if (size && !(coroutines.hashes = allocator->allocate(size)))
		return false;
	if (size)
		add_coroutines(table, coroutines);
	bool is_built =
		sort_by_offset(table, allocator) && merge_groups(table, coroutines, allocator);
	allocator->release(coroutines.hashes, size);
	return is_built;
}

struct qp_binary_symbol *qp_function_table_at(const struct qp_function_table *table,
					      uint64_t offset)
{
	size_t low = 0;
	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (table->symbols[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	struct qp_binary_symbol *before = low ? &table->symbols[low - 1] : NULL;
	return before && (offset == before->offset || offset - before->offset < before->size)
		       ? before
		       : NULL;
}

const char *qp_recordable_names(const struct qp_binary_symbol *symbol)
{
	size_t length = strlen(symbol->names);
	if (length < QP_PACKED_MAX_TEXT)
		return symbol->names;
	const char *cut = symbol->names == symbol->name ? "" : symbol->names + length + 1;
	return *cut ? cut : NULL;
}
