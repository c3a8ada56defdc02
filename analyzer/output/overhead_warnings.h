/* Says where qprof's own time is a large part of a figure. Each adds sentences to a list. */
#pragma once
#include "analyzer/store/profile.h"

/* For the functions whose Self or Max is more than a fifth qprof's. */
void qp_overhead_add_warnings(const struct qp_profile *profile, GPtrArray *warnings);
/* Names the tiny hot functions, which are worth leaving out. */
void qp_overhead_add_footnote(const struct qp_profile *profile, GPtrArray *footnotes);
