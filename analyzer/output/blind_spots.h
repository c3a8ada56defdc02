/* What a trace cannot tell from another cause, said where that other cause is large. */
#pragma once
#include "analyzer/query/walk.h"

/* Adds a sentence to `notes`, unless nothing that is missing could hide in so much of the time. */
void qp_note_blind_spots(GPtrArray *notes, const struct qp_facts *facts,
			 const uint64_t ns_by_kind[QP_CAUSE_KIND_COUNT]);
