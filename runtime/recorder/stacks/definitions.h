/* Puts the names of modules and functions in the trace, as the hooks' definitions. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct qp_definitions;

struct qp_definitions *qp_definitions_create(void);
void qp_definitions_destroy(struct qp_definitions *definitions);

void qp_definitions_add_module(struct qp_definitions *definitions, uint64_t key,
			       const char *build_id, const char *path);
void qp_definitions_add_symbol(struct qp_definitions *definitions, uint64_t key, uint64_t offset,
			       const char *name);
/* Those that are new, or all of them again. */
void qp_definitions_emit(struct qp_definitions *definitions, bool again);
