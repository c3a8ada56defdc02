/* Function symbols in order of offset, one for each, from an ELF file or a listing. */
#pragma once
#include "tracepoints/elf/binary.h"

struct qp_symbol_table;

/* For a function table outside the hooks. */
extern const struct qp_allocator qp_heap;

struct qp_symbol_table *qp_symbol_table_create(void);
void qp_symbol_table_destroy(struct qp_symbol_table *table); /* accepts NULL */

/* Copies the name, less a version such as "@@GLIBC_2.34". Add all before the first look-up. */
void qp_symbol_table_add(struct qp_symbol_table *table, struct qp_binary_symbol symbol);

const struct qp_binary_symbol *qp_symbol_table_all(struct qp_symbol_table *table, size_t *count);
/* The symbol that covers the offset, or NULL. One with no size covers only its own offset. */
const struct qp_binary_symbol *qp_symbol_table_at(struct qp_symbol_table *table, uint64_t offset);
