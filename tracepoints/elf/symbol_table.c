#include "tracepoints/elf/symbol_table.h"

#include <string.h>

struct candidate {
	struct qp_binary_symbol symbol;
	size_t obscurity; /* among the aliases of one offset, the lowest wins */
};

struct qp_symbol_table {
	GStringChunk *names;
	GArray *candidates; /* NULL once the table is sorted */
	GArray *symbols;
};

struct qp_symbol_table *qp_symbol_table_create(void)
{
	struct qp_symbol_table *table = g_new0(struct qp_symbol_table, 1);
	table->names = g_string_chunk_new(4096);
	table->candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	table->symbols = g_array_new(FALSE, FALSE, sizeof(struct qp_binary_symbol));
	return table;
}

void qp_symbol_table_destroy(struct qp_symbol_table *table)
{
	if (!table)
		return;
	g_string_chunk_free(table->names);
	g_clear_pointer(&table->candidates, g_array_unref);
	g_array_unref(table->symbols);
	g_free(table);
}

void qp_symbol_table_add(struct qp_symbol_table *table, struct qp_binary_symbol symbol,
			 bool is_local)
{
	size_t length = strcspn(symbol.name, "@");
	if (length == 0)
		return;
	symbol.name = g_string_chunk_insert_len(table->names, symbol.name, (gssize)length);
	/* People know "nanosleep", not "__nanosleep" or "__GI_nanosleep". */
	struct candidate candidate = { symbol, 2 * strspn(symbol.name, "_") + is_local };
	g_array_append_val(table->candidates, candidate);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	if (a->symbol.offset != b->symbol.offset)
		return a->symbol.offset < b->symbol.offset ? -1 : 1;
	if (a->obscurity != b->obscurity)
		return a->obscurity < b->obscurity ? -1 : 1;
	/* "free", not "cfree"; "open", not "open64". */
	size_t a_length = strlen(a->symbol.name), b_length = strlen(b->symbol.name);
	if (a_length != b_length)
		return a_length < b_length ? -1 : 1;
	return strcmp(a->symbol.name, b->symbol.name);
}

static void choose_among_aliases(struct qp_symbol_table *table)
{
	g_autoptr(GArray) candidates = g_steal_pointer(&table->candidates);
	g_array_sort(candidates, compare_candidates);
	struct qp_binary_symbol *chosen = NULL;
	for (size_t i = 0; i < candidates->len; i++) {
		struct qp_binary_symbol symbol =
			g_array_index(candidates, struct candidate, i).symbol;
		if (chosen && chosen->offset == symbol.offset) {
			chosen->size = MAX(chosen->size, symbol.size);
			continue;
		}
		g_array_append_val(table->symbols, symbol);
		chosen = &g_array_index(table->symbols, struct qp_binary_symbol,
					table->symbols->len - 1);
	}
}

const struct qp_binary_symbol *qp_symbol_table_all(struct qp_symbol_table *table, size_t *count)
{
	if (table->candidates)
		choose_among_aliases(table);
	*count = table->symbols->len;
	return (const struct qp_binary_symbol *)table->symbols->data;
}

const struct qp_binary_symbol *qp_symbol_table_at(struct qp_symbol_table *table, uint64_t offset)
{
	size_t low = 0, high;
	const struct qp_binary_symbol *symbols = qp_symbol_table_all(table, &high);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (symbols[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return NULL;
	const struct qp_binary_symbol *before = &symbols[low - 1];
	return offset - before->offset < MAX(before->size, 1) ? before : NULL;
}
