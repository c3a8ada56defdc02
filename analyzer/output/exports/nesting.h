/*
 * Keeps one track's slices nested. A viewer orders what begins at one instant as it was written,
 * so a caller must be begun before its callees; but only a call's end shows if it is long enough.
 */
#pragma once
#include "analyzer/model/observer.h"

struct qp_open_call {
	struct qp_function *function;
	uint64_t begin_ns;
};

struct qp_nesting {
	GArray *open; /* of struct qp_open_call */
	guint begun;  /* how many of them were written */
	/* Where an outermost call was last cut short, and where the loss that cut it ended. */
	uint64_t cut_ns, resumed_ns;
	uint64_t unannounced_ns, head_start_ns;
};

struct qp_nesting *qp_nesting_create(void);
void qp_nesting_destroy(struct qp_nesting *nesting);

void qp_nesting_enter(struct qp_nesting *nesting, const struct qp_call *call);
/* The next of the `count` outermost open calls that is still to be begun, or NULL. */
const struct qp_open_call *qp_nesting_next_to_begin(struct qp_nesting *nesting, guint count);
/* The innermost begun call above the `count` outermost, which then counts as not begun, or NULL. */
const struct qp_open_call *qp_nesting_next_to_interrupt(struct qp_nesting *nesting, guint count);
/* The calls that outlive it are drawn from its end on. */
void qp_nesting_leave(struct qp_nesting *nesting, const struct qp_call *call);
void qp_nesting_lose(struct qp_nesting *nesting, const struct qp_loss *loss);
/* Where to begin a call that had no entry, so that it encloses what was written since. */
uint64_t qp_nesting_place_unannounced(struct qp_nesting *nesting, const struct qp_call *call);
