/*
 * Finds symbols in the dynamic tables of loaded binaries. Unlike dlsym(), this takes no lock,
 * allocates nothing and leaves dlerror() alone. The caller must know that the binary stays loaded.
 */
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/hooks/system/link_maps.h"

/* The default version of a function or object that the binary defines, or NULL. */
void *qp_dynamic_find(const struct link_map *binary, const char *name);
/* Whether the binary needs a symbol from elsewhere whose name begins so. */
bool qp_dynamic_imports(const struct link_map *binary, const char *prefix);
/* A hash can be kept when its library may go. It is 0 for a library with no DT_SONAME. */
uint32_t qp_dynamic_soname_hash(const struct link_map *library);
bool qp_dynamic_needs(const struct link_map *binary, uint32_t soname_hash);
bool qp_dynamic_needs_this_library(const struct link_map *binary);

/* Where the loader puts a function's address for a binary. */
struct qp_slot {
	const char *name;
	uintptr_t *place;
	bool is_for_calls; /* of the PLT, and perhaps not filled in until the first call */
};

void qp_dynamic_visit_slots(const struct link_map *binary,
			    void (*visit)(const struct qp_slot *slot, void *data), void *data);

/* The rest walk the loader's list: use them at start-up, or while the loader's lock is held. */

/* NULL if no loaded library has that DT_SONAME. */
const struct link_map *qp_dynamic_library(const char *soname);
/* The definition that a wrapper stands in for, or NULL. It works before any relocation. */
void *qp_dynamic_next(const char *name);
/* Whether any binary calls the compiler's hooks or the functions of qprof.h. */
bool qp_dynamic_has_instrumented_code(void);
/* Whether the binary, which may be NULL, comes before this library in the search order. */
bool qp_dynamic_comes_first(const struct link_map *binary);
