/*
 * The instructions that filtered stacks have held. Whoever reads the trace applies the patterns to
 * inlined functions, so the recorder looks for those only before it calls a pattern mistyped.
 */
#pragma once
#include "runtime/recorder/stacks/unwinder.h"
#include "tracepoints/symbols/symbol_name.h"

void qp_sampled_places_add(const struct qp_unwound_frame *frame);
/* Whether the pattern names a function that is inlined at any of them. */
bool qp_sampled_places_have_inlined(struct qp_text pattern);
