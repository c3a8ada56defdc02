/*
 * The code between a site and a trampoline. A site's branch reaches only so far, and this library
 * may lie further off, so each binary gets stubs of its own in a mapping near it.
 */
#pragma once
#include "runtime/hooks/sites/sites.h"

/* Sets the table's `stubs` and each site's `stub`. Returns 0, or the error's number negated. */
int qp_stubs_create(struct qp_sites *sites);
