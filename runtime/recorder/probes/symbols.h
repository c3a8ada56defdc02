/* Every name that a file gives its functions, aliases included, and the names that it imports. */
#pragma once
#include "runtime/recorder/probes/flow.h"

struct qp_function_symbol {
	const char *name; /* valid as long as the file */
	uint64_t offset;
	bool is_local;
	bool is_indirect; /* the offset is that of a resolver, which chooses an implementation */
};

/* Of struct qp_function_symbol. */
GArray *qp_function_symbols(const struct qp_code_file *file);

/* Of uint64_t: the functions that a resolver may choose. Empty if they cannot be told. */
GArray *qp_resolver_choices(struct qp_code_file *file, uint64_t resolver);

/* The place in the global offset table that holds the address of an imported function, or 0. */
uint64_t qp_import_slot(const struct qp_code_file *file, const char *name);
/* Whether the function calls through that place, directly or by the procedure linkage table. */
bool qp_function_uses_slot(struct qp_code_file *file, uint64_t function, uint64_t slot);
