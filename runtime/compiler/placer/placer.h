/*
 * Adds patchable sites to GCC's assembly, and lists them (tracepoints/sites/lists.h). It only adds
 * no-ops, so the program is the one that GCC made, after inlining and with the same registers.
 */
#pragma once
#include <stdio.h>

#include "runtime/compiler/placer/lines.h"

void qp_place_sites(const struct qp_line *lines, size_t count, FILE *out);
