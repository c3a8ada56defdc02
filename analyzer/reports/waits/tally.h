/* Sums pieces of time into an explanation. */
#pragma once
#include "analyzer/reports/waits/explain.h"

struct qp_tally {
	struct qp_explanation *explanation;
	GHashTable *links;
	uint64_t least_segment_ns; /* a segment that is no longer cannot be among the longest */
};

struct qp_tally qp_tally_begin(uint64_t wall_ns);
/* Adds the time to the link like this one, which is made if need be and returned. */
struct qp_link *qp_tally_add(struct qp_tally *tally, const struct qp_link *like,
			     struct qp_interval during);
struct qp_explanation *qp_tally_end(struct qp_tally *tally);
