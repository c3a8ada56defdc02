/*
 * Binds a library's calls of the hooks to this library, where the loader would bind them to libc's
 * empty ones: under RTLD_DEEPBIND, or if libc comes first in the search order. It changes only the
 * library's two slots for the hooks, and none if the process has hooks of its own anywhere.
 */
#pragma once
#include "runtime/hooks/names/module.h"

/* While the loader's list is stable. Notes it if the library's calls will go missing. */
void qp_rebind_hooks(const struct qp_module *module, const struct qp_image *image);
/* Leads every binary's calls of a function to `wrapper`, while the loader's list is stable. */
void qp_rebind_everywhere(const char *name, void *wrapper);
