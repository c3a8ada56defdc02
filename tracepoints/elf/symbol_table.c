#include "tracepoints/elf/symbol_table.h"

#include <string.h>

struct qp_symbol_table {
	GStringChunk *names;
	GArray *symbols;
	struct qp_function_table built; /* at the first look-up */
};

static void release(const void *memory, size_t size)
{
	(void)size;
	g_free((void *)memory);
}

const struct qp_allocator qp_heap = { g_malloc0, release };

struct qp_symbol_table *qp_symbol_table_create(void)
{
	struct qp_symbol_table *table = g_new0(struct qp_symbol_table, 1);
	table->names = g_string_chunk_new(4096);
	table->symbols = g_array_new(FALSE, FALSE, sizeof(struct qp_binary_symbol));
	return table;
}

void qp_symbol_table_destroy(struct qp_symbol_table *table)
{
	if (!table)
		return;
	g_string_chunk_free(table->names);
	g_array_unref(table->symbols);
	g_free(table->built.joined_names);
	g_free(table);
}

void qp_symbol_table_add(struct qp_symbol_table *table, struct qp_binary_symbol symbol)
{
	size_t length = strcspn(symbol.name, "@");
	if (length == 0)
		return;
	symbol.is_alias |= symbol.name[length] && symbol.name[length + 1] != '@';
	symbol.name = g_string_chunk_insert_len(table->names, symbol.name, (gssize)length);
	g_array_append_val(table->symbols, symbol);
}

static const struct qp_function_table *built(struct qp_symbol_table *table)
{
	if (!table->built.symbols) {
		table->built.symbols = (struct qp_binary_symbol *)table->symbols->data;
		table->built.count = table->symbols->len;
		qp_function_table_build(&table->built, &qp_heap);
	}
	return &table->built;
}

const struct qp_binary_symbol *qp_symbol_table_all(struct qp_symbol_table *table, size_t *count)
{
	*count = built(table)->count;
	return table->built.symbols;
}

const struct qp_binary_symbol *qp_symbol_table_at(struct qp_symbol_table *table, uint64_t offset)
{
	return qp_function_table_at(built(table), offset);
}
