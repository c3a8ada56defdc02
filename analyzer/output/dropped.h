/* Tells of the functions that the overhead budget dropped, which have no row. */
#pragma once
#include "analyzer/output/json.h"

void qp_dropped_write_json(struct qp_json_writer *json, const struct qp_profile *profile);
/* Adds a sentence, if there are any. */
void qp_dropped_add_footnote(const struct qp_profile *profile, GPtrArray *footnotes);
