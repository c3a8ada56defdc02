/* Lists every call of one function with its number, as the cycles of a loop. */
#pragma once
#include "analyzer/store/store.h"

/* Each takes about 100 bytes. */
#define QP_MAX_CYCLES 10000000

struct qp_cycle {
	uint64_t number; /* of the call, as in calls.h */
	struct qp_interval during;
	const struct qp_thread *thread; /* of the store */
	guint host;
	bool complete;
	bool follows_gap; /* calls of its thread may be missing just before it */

	/* From here on, periods.h fills it in. */
	bool misses;
	uint64_t late_ns;
	uint64_t skipped; /* cycles of the grid that were left out for it */
};

/*
 * Of struct qp_cycle, in order of time; the caller unrefs it. It leaves out recursive calls, and
 * those whose entry was not recorded. It reads the trace again, so the store may have any plan.
 */
GArray *qp_cycles_list(const struct qp_store *store, const struct qp_row *row, GError **error);
