/*
 * When the process patches its own sites in and out; patch_state.h says what a recorder does. While
 * something records, a function's sites are in unless the patterns hide it or the budget has
 * dropped it. The hooks ignore the sites that are in for no reason, so patching out may come late.
 */
#pragma once
#include "runtime/hooks/names/module.h"

/* Once the process is set up, and after each load. Only the new binaries are patched. */
void qp_patching_after_load(void);
/* Around a dlclose(). */
void qp_patching_before_unload(void);
void qp_patching_after_unload(void);

/* In the parent; in the child while it has the parent's control block; and once it has its own. */
void qp_patching_before_fork(void);
void qp_patching_leave_parent(void);
void qp_patching_after_fork(void);

/* Patches in if the sites are out, as the program resumes or is about to confine itself. */
void qp_patching_prepare_to_record(void);

/* For a hook of a process that records by itself, after a recorder has left. */
void qp_patching_after_detach(void);
/*
 * For a hook that keeps being called for nothing, in a pause or after its recorder was killed. A
 * real-time thread patches out only `function`, and any other thread all.
 */
void qp_patching_give_up(uintptr_t function);
/* Whether that would do anything. */
bool qp_patching_may_give_up(void);
/* For a function that has just been dropped. */
void qp_patching_drop(struct qp_module *module, uintptr_t function);
