/*
 * Calls that are made of a pair of the program's own events. They are frames of the thread's call
 * stack, so they nest with the hooks' calls, which know nothing of them.
 *
 * Unlike those, a pair need not nest: a helper may emit its first event and return, and two pairs
 * may overlap. Every call still ends at its own time. It then leaves the stack from wherever it
 * is, and the calls above it move one level out.
 */
#pragma once
#include "analyzer/model/callstack.h"

/* Ending one takes time in proportion to those that are open. */
#define QP_MAX_OPEN_PAIRS 4096

/* The depth of the innermost open pair with this id, or 0. */
uint32_t qp_pairs_find(const struct qp_callstack *callstack, const struct qp_pair_id *id);
/* The depth of the outermost open pair, or 0. */
uint32_t qp_pairs_find_oldest(const struct qp_callstack *callstack);

/* For both, the stack must be live and at the event's time. The first takes the tags. */
void qp_pairs_begin(struct qp_callstack *callstack, struct qp_function *label,
		    struct qp_open_pair pair, struct qp_tags *tags);
void qp_pairs_end(struct qp_callstack *callstack, uint32_t depth, bool is_complete);
