/* Puts the names of modules and functions in the trace, as the hooks' definitions. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct qp_names;

struct qp_names *qp_names_create(void);
void qp_names_destroy(struct qp_names *names);

void qp_names_add_module(struct qp_names *names, uint64_t key, const char *build_id,
			 const char *path);
void qp_names_add_symbol(struct qp_names *names, uint64_t key, uint64_t offset, const char *name);
/* Those that are new, or all of them again. */
void qp_names_emit(struct qp_names *names, bool again);
