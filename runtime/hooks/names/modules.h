/*
 * The registry of the process's binaries. It is written at start-up and as a library is loaded,
 * under a lock of its own, and hooks read it without one. Before new code runs at an old address,
 * every thread is made to forget its addresses.
 *
 * A module's memory is never unmapped. The last few that were unloaded keep their names, in case
 * they come back, and the others are used again, so a program may load libraries for ever.
 *
 * A process that is idle reads no names: a recorder that attaches to it reads them itself.
 */
#pragma once
#include "runtime/hooks/names/module.h"

/* Called for each instrumented binary that is new, once it is relocated. */
typedef void qp_module_visitor(const struct qp_module *module, const struct qp_image *image);

/*
 * Brings the registry up to date with the loader's list, at start-up or under the loader's lock.
 * `loading` lies in the binary whose constructors are about to run, or is 0. Returns false if that
 * one was expected, so that nothing has changed.
 */
bool qp_modules_update(uintptr_t loading);
bool qp_modules_are_listed(void);
/* After that, once the process is set up: reads the new modules' names if it records. */
void qp_modules_settle(qp_module_visitor *visit);

/*
 * NULL for code that is in no binary. The address is of code that is running. If its binary was
 * loaded without notice, this is the first that is heard of it, and it is registered now.
 */
struct qp_module *qp_modules_find(uintptr_t address);
/* The same for code that ran earlier. The module keeps its identity and its bias for ever. */
const struct qp_module *qp_modules_pin(uintptr_t address);

/* For work on the modules' sites. Signals are blocked meanwhile, and no module is retired. */
void qp_modules_lock(void);
void qp_modules_unlock(void);
/* With that lock. `previous` is NULL at first, and so is the result after the last. */
struct qp_module *qp_modules_next_with_sites(const struct qp_module *previous);
struct qp_module *qp_modules_next_instrumented(const struct qp_module *previous);

/* Around a dlclose(). */
void qp_modules_before_unload(void);
void qp_modules_after_unload(void);
/* A forked child has none of the threads that were unloading. */
void qp_modules_forget_parent(void);
