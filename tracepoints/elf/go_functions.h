/* The functions of a Go program, from the table that its runtime needs and stripping leaves. */
#pragma once
#include "tracepoints/elf/symbol_table.h"

/*
 * Takes any bytes, and adds nothing unless they are a 64-bit .gopclntab of Go 1.18 or later.
 * `text` is the offset of .text, for a table whose own note of it awaits relocation.
 */
void qp_go_functions_add(struct qp_symbol_table *table, const void *bytes, size_t size,
			 uint64_t text);
