/* Finds the loader's lists of binaries, also where `_r_debug` does not lead to them. */
#pragma once
#include <link.h>

/* The linker's symbol once more, so that its address needs no relocation. */
extern const Elf64_Dyn qp_own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

/* The program, from which `l_next` leads to each library. */
const struct link_map *qp_link_maps_first(void);
/* The same for this copy of the library, which dlmopen() may have loaded beside its own libc. */
const struct link_map *qp_link_maps_first_in_own_namespace(void);
/* The first is `_r_debug`. NULL after the last, and where glibc is too old to list them. */
const struct r_debug *qp_link_maps_next_namespace(const struct r_debug *namespace);
