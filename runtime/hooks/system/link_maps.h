/* Walks the loader's lists of binaries. Use it at start-up, or while the loader's lock is held. */
#pragma once
#include "runtime/hooks/system/dynamic.h"

/* The program, from which `l_next` leads to each library. */
const struct link_map *qp_link_maps_first(void);
/* The same, unless dlmopen() loaded this copy of the library, beside a libc of its own. */
const struct link_map *qp_link_maps_first_in_own_namespace(void);
/* The first is `_r_debug`. NULL after the last, and where glibc is too old to list them. */
const struct r_debug *qp_link_maps_next_namespace(const struct r_debug *namespace);

/* NULL if no loaded library has that DT_SONAME. */
const struct link_map *qp_link_maps_library(const char *soname);
/* The definition that a wrapper stands in for, or NULL. It works before any relocation. */
void *qp_link_maps_next_definition(const char *name);
/* Whether any binary calls the compiler's hooks or the functions of qprof.h. */
bool qp_link_maps_have_instrumented_code(void);
/* This library, if it is the binary or follows it; else NULL. */
const struct link_map *qp_link_maps_self_from(const struct link_map *binary);
/* Whether the binary, which may be NULL, comes before this library in the search order. */
bool qp_link_maps_comes_first(const struct link_map *binary);
