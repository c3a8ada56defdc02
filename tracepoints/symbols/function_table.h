/*
 * Turns a binary's function symbols into a table with one entry for each offset, in order. It
 * decides what an address is called, for the hooks, the recorder and the analyzer alike.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct qp_binary_symbol {
	const char *name; /* the best-known symbol, as in the file: not demangled */
	uint64_t offset;  /* the ELF virtual address: run-time address less the load bias */
	uint64_t size;
	const char *names; /* of all the functions there: see symbol_name.h. Set by the table. */
	bool is_local;
	bool is_alias; /* known to be only a second name, as a weak C symbol nearly always is */
	uint32_t emitted_era; /* for the hooks */
};

/* The hooks must not call malloc(). `allocate` returns zeroed memory, or NULL, which `release`
 * accepts. */
struct qp_allocator {
	void *(*allocate)(size_t size);
	void (*release)(const void *memory, size_t size);
};

struct qp_function_table {
	struct qp_binary_symbol *symbols;
	size_t count;
	char *joined_names; /* the allocator's */
	size_t joined_size;
};

/* Takes `symbols` and `count` in any order, and rewrites them in place. False without memory. */
bool qp_function_table_build(struct qp_function_table *table, const struct qp_allocator *allocator);

/* The symbol that covers the offset, or NULL. One with no size covers only its own offset. */
struct qp_binary_symbol *qp_function_table_at(const struct qp_function_table *table,
					      uint64_t offset);

/* As many of the symbol's names as fit in a record, or NULL if none does. */
const char *qp_recordable_names(const struct qp_binary_symbol *symbol);
