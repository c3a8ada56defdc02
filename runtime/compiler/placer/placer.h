/*
 * Adds patchable sites to GCC's assembly, and lists them (tracepoints/sites/lists.h). Nothing that
 * it adds has an effect while they are idle, so the program is the one that GCC made, after
 * inlining.
 */
#pragma once
#include <stdio.h>

#include "runtime/compiler/placer/lines.h"

void qp_place_sites(const struct qp_line *lines, size_t count, bool only_marked, FILE *out);
