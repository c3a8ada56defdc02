/*
 * The names of a loaded binary's functions. They are read here, in the program, because patterns
 * must be matched before a call is recorded, and so that a recorder never opens a file that a
 * program names.
 */
#pragma once
#include <link.h>

#include "runtime/hooks/system/system.h"
#include "tracepoints/packed/format.h"

struct qp_symbols;

struct qp_build_id {
	const uint8_t *bytes; /* in the loaded binary */
	size_t size, file_offset;
};

struct qp_symbol {
	const char *name; /* NULL if there is none */
	uint32_t *told_era;
};

/* NULL if the file has no symbols, or is not the one that was loaded. */
struct qp_symbols *qp_symbols_load(int fd, const struct dl_phdr_info *loaded,
				   struct qp_build_id id);
/* The function that starts at the offset. `symbols` may be NULL. */
struct qp_symbol qp_symbols_find(struct qp_symbols *symbols, uint64_t offset);
