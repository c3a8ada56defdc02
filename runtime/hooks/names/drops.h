/*
 * The functions that the overhead budget has dropped, for all threads. They are known by binary and
 * offset, so a library that is loaded again keeps its drops. Nothing here waits.
 */
#pragma once
#include "runtime/hooks/names/module.h"
#include "runtime/hooks/patch_state.h"

bool qp_drops_has(const struct qp_module *module, uintptr_t function);
/* Whether any function has been dropped or kept. */
bool qp_drops_exist(void);
/* No thread will drop it from now on. */
void qp_drops_keep(const struct qp_module *module, uintptr_t function);
/* False if it is kept, or there is no room. */
bool qp_drops_add(const struct qp_module *module, uintptr_t function, uint64_t calls,
		  uint64_t mean_ns);
/* The drop after `previous`, which is NULL at first. NULL after the last. */
struct qp_drop *qp_drops_next(struct qp_drop *previous);
/* Tells a new control block where they are. */
void qp_drops_publish(void);
