#include "analyzer/model/pairs.h"

#include "analyzer/model/frames.h"

uint32_t qp_pairs_find(const struct qp_callstack *callstack, const struct qp_pair_id *id)
{
	for (uint32_t depth = callstack->pairs ? callstack->settled : 0; depth; depth--) {
		const struct qp_pair_id *open = &callstack->frames[depth].pair.id;
		if (open->rule == id->rule && open->key == id->key)
			return depth;
	}
	return 0;
}

uint32_t qp_pairs_find_oldest(const struct qp_callstack *callstack)
{
	for (uint32_t depth = 1; depth <= callstack->settled; depth++)
		if (qp_frames_is_pair(callstack, depth))
			return depth;
	return 0;
}

/* A settled frame stays out of the call stack's usual case, which so knows nothing of pairs. */
void qp_pairs_begin(struct qp_callstack *callstack, struct qp_function *label,
		    struct qp_open_pair pair, struct qp_tags *tags)
{
	label->is_pair = true;
	qp_frames_push(callstack, label);
	qp_frames_settle(callstack);
	callstack->frames[callstack->depth].pair = pair;
	callstack->frames[callstack->depth].tags = tags;
	callstack->pairs++;
	callstack->stepped_ns = callstack->now_ns;
}

void qp_pairs_end(struct qp_callstack *callstack, uint32_t depth, bool is_complete)
{
	for (uint32_t above = depth + 1; above <= callstack->depth; above++)
		if (qp_frames_is_pair(callstack, above))
			callstack->frames[above].pair.outlived_pair = true;
	qp_frames_pop(callstack, depth, is_complete);
	callstack->stepped_ns = callstack->now_ns;
}
