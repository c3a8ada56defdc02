/*
 * Finds symbols in the dynamic tables of loaded binaries. Unlike dlsym(), this takes no lock,
 * allocates nothing and leaves dlerror() alone. The caller must know that the binary stays loaded.
 */
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* The default version of a function or object that the binary defines, or NULL. */
void *qp_dynamic_find(const struct link_map *binary, const char *name);
/* Whether the binary needs a symbol from elsewhere whose name begins so. */
bool qp_dynamic_imports(const struct link_map *binary, const char *prefix);
bool qp_dynamic_has_soname(const struct link_map *library, const char *soname);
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
