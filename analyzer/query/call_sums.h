/* The figures of a group of calls, such as those with one stack or one caller. */
#pragma once
#include "analyzer/model/observer.h"
#include "analyzer/store/profile.h"

struct qp_call_sums {
	uint64_t calls, incomplete, migrations;
	struct qp_times total, self;
};

enum qp_counting {
	QP_COUNT_WHOLE,        /* for a group whose calls never lie inside each other */
	QP_COUNT_AT_OUTERMOST, /* as for the call's function: recursion adds no time or migration */
};

void qp_call_sums_add(struct qp_call_sums *sums, const struct qp_call *call, uint64_t calls,
		      enum qp_counting counting);
void qp_call_sums_merge(struct qp_call_sums *into, const struct qp_call_sums *from);

/* Whether its time comes from samples alone. */
static inline bool qp_call_sums_are_estimated(const struct qp_call_sums *sums)
{
	return !sums->calls && !sums->incomplete && qp_times_wall(&sums->total);
}

/* Picks the groups with the longest totals out of a list, and of equal ones the first. */
struct qp_cutoff {
	uint64_t least_ns;
	size_t ties; /* how many more of just that length may pass */
};

/* Each group begins with its qp_call_sums. With a `count` of 0, all pass. */
struct qp_cutoff qp_cutoff_for(const GPtrArray *groups, size_t count);
bool qp_cutoff_passes(struct qp_cutoff *cutoff, const struct qp_call_sums *sums);
