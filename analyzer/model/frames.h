/* Pushing, settling and popping frames: the parts that a call stack's operations are made of. */
#pragma once
#include "analyzer/model/callstack.h"

static inline bool qp_frames_are_counted(const struct qp_callstack *callstack)
{
	return callstack->context->observers->listening && callstack->thread->selected;
}

/* Gives the time since the last step to the innermost call. Time never runs backwards. */
static inline void qp_frames_pass_time(struct qp_callstack *callstack, uint64_t time_ns)
{
	if (time_ns > callstack->now_ns) {
		callstack->frames[callstack->depth].unsettled_self_ns +=
			time_ns - callstack->now_ns;
		callstack->now_ns = time_ns;
	}
}

static inline void qp_frames_add_hook_cost(struct qp_callstack *callstack, uint64_t cost_ps)
{
	callstack->hooks_ps += cost_ps;
	callstack->thread->hooks_ps += cost_ps;
}

static inline bool qp_frames_is_pair(const struct qp_callstack *callstack, uint32_t depth)
{
	return callstack->pairs && depth <= callstack->settled &&
	       callstack->frames[depth].pair.id.rule;
}

/* How many frames are calls that the hooks know of. */
static inline uint32_t qp_frames_count_hooked(const struct qp_callstack *callstack)
{
	return callstack->depth - callstack->pairs;
}

/* The depth that holds this many of them. */
uint32_t qp_frames_depth_of_hooked(const struct qp_callstack *callstack, uint32_t count);

void qp_frames_settle(struct qp_callstack *callstack);
/* Adds the present state's time so far to the recent states. */
void qp_frames_end_span(struct qp_callstack *callstack);
void qp_frames_begin_epoch(struct qp_callstack *callstack);
/* Gives the thread the epoch's time in calls. The stack must be empty. */
void qp_frames_end_epoch(struct qp_callstack *callstack);
struct qp_activity *qp_frames_activity(struct qp_callstack *callstack,
				       struct qp_function *function);

void qp_frames_push(struct qp_callstack *callstack, struct qp_function *function);
void qp_frames_announce(struct qp_callstack *callstack, uint32_t depth);
/* The settled frame at this depth as a call that ends now. */
struct qp_call qp_frames_describe(struct qp_callstack *callstack, uint32_t depth);
/* Ends the call at this depth. Any above it go on. */
void qp_frames_pop(struct qp_callstack *callstack, uint32_t depth, bool exited);
/* Ends the hooks' calls above this depth as incomplete ones. Pairs go on. */
void qp_frames_abandon_above(struct qp_callstack *callstack, uint32_t depth);
void qp_frames_abandon_all(struct qp_callstack *callstack);
/* Accounts the exit of a call that began before the epoch. The stack must be empty. */
void qp_frames_pop_unseen(struct qp_callstack *callstack, struct qp_function *function);

const struct qp_stack *qp_frames_stack(struct qp_callstack *callstack, uint32_t depth);
