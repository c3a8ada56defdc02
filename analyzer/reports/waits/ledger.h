/* Sums pieces of time into an explanation. */
#pragma once
#include "analyzer/reports/waits/explain.h"

struct qp_ledger {
	struct qp_explanation *explanation;
	GHashTable *links;
	bool by_function;          /* causes whose stacks end in one function are one */
	uint64_t least_segment_ns; /* a segment that is no longer cannot be among the longest */
};

struct qp_ledger qp_ledger_begin(uint64_t wall_ns);
/* Adds the time to the link like this one, which is made if need be and returned. */
struct qp_link *qp_ledger_add(struct qp_ledger *ledger, const struct qp_link *like,
			      struct qp_interval during);
/* The same for the whole of another explanation's link. */
struct qp_link *qp_ledger_merge(struct qp_ledger *ledger, const struct qp_link *other);
struct qp_explanation *qp_ledger_end(struct qp_ledger *ledger);
