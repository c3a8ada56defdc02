/*
 * The most usual entry and return of a site on x86-64, in five registers. Whatever they do, the
 * quick path of site_hooks.c would do too; at the least doubt they go on to its trampolines.
 */
#pragma once
#include "runtime/hooks/sites/trampolines.h"

#pragma GCC visibility push(hidden)
qp_trampoline qp_site_entry_shortcut, qp_site_return_shortcut;
#pragma GCC visibility pop
