/*
 * Takes the calls of dropped functions out of a call stack's steps. The overhead budget ends a
 * function's recording at some moment, so its earlier calls are only a part, and those that were
 * open then have no exit. With all of them left out, its time is its callers' own throughout.
 */
#pragma once
#include "analyzer/model/callstack.h"

/*
 * Like qp_callstack_run(), but the calls of dropped functions only add what their hooks cost.
 * It may stop early.
 */
size_t qp_dropped_run(struct qp_callstack *callstack, const struct qp_step *steps, size_t count,
		      uint64_t until_ns);
/* Like qp_callstack_unwind() and qp_callstack_match(), given counts that include such calls. */
void qp_dropped_unwind(struct qp_callstack *callstack, uint32_t count, uint64_t time_ns);
void qp_dropped_match(struct qp_callstack *callstack, const struct qp_step_stack *actual,
		      uint64_t time_ns);
/* Like qp_callstack_fold(). */
void qp_dropped_fold(struct qp_callstack *callstack, const struct qp_step_folded *folded,
		     uint64_t time_ns);
/* The depth as the hooks count it. */
uint32_t qp_dropped_depth(const struct qp_callstack *callstack);
