/* The loaded binary that an address lies in. Modules are never freed. */
#pragma once
#include "runtime/hooks/names/symbols.h"

struct qp_module {
	struct qp_module *next;
	struct qp_range range;
	uintptr_t bias;
	uint64_t key;
	bool is_loaded;
	uint32_t told_era;
	struct qp_symbols *symbols; /* NULL if the file cannot be read */
	const char *path;
	char build_id[2 * 64 + 1];
	char description[QP_PACKED_MAX_TEXT]; /* the build ID, a space and the path */
};

/* NULL for code that is in no binary. */
struct qp_module *qp_modules_find(uintptr_t address);
/* After a dlclose(). Returns whether a known module is gone. */
bool qp_modules_check(void);
