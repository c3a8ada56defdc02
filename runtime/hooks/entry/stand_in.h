/*
 * Wrappers of libraries that a program may or may not have, and that a plugin may bring along.
 *
 * Their symbols have versions that are not the default. So the loader picks them for a binary that
 * uses the real library, while the linker and dlsym() never pick them at all. The loader gives a
 * reference with no version the first version in qprof.map.
 */
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#define QP_STAND_IN_VERSION(wrapper, name, version)                                                \
	__asm__(".symver " #wrapper ", " #name "@" version)
#define QP_STAND_IN(wrapper, name) QP_STAND_IN_VERSION(wrapper, name, "QPROF_STAND_IN")

enum qp_stand_in {
	QP_STAND_IN_SET_IP,
	QP_STAND_IN_BEGIN_CATCH,
	QP_STAND_IN_MAKE_FCONTEXT,
	QP_STAND_IN_JUMP_FCONTEXT,
	QP_STAND_IN_ONTOP_FCONTEXT,
	QP_STAND_IN_COUNT,
};

/* At start-up, and then as each library is loaded. */
void qp_stand_ins_init(void);
void qp_stand_ins_note_load(void);
/* Whether the program started with the real library before this one, where the loader finds it. */
bool qp_stand_in_is_bypassed(enum qp_stand_in which);

/* NULL if no binary lies there. */
const struct link_map *qp_stand_in_binary_at(uintptr_t address);
/* The binary, and the function in it, that the code at `caller` would call without this library. */
const struct link_map *qp_stand_in_library(enum qp_stand_in which, uintptr_t caller);
void *qp_stand_in_real(enum qp_stand_in which, uintptr_t caller);
