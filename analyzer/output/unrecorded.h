/*
 * Says what an attach missed. The hooks learn of a call only at its entry or its exit, so one that
 * is open throughout is in no table, and its own time belongs to no row.
 */
#pragma once
#include "analyzer/store/profile.h"

/*
 * Adds at most one sentence. A thread that was busy in such a call, or stayed in it for most of the
 * time, is worth a warning; one that only rests there between its calls is worth a footnote.
 */
void qp_unrecorded_add_remark(const struct qp_profile *profile, bool as_warning,
			      GPtrArray *sentences);
