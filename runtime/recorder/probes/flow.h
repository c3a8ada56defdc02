/*
 * Finds the ways out of a function. It follows direct jumps into other code, such as the function's
 * cold part or a function that it ends by calling, since the call then returns from there.
 */
#pragma once
#include "runtime/recorder/probes/instructions.h"

enum qp_edge_kind {
	QP_EDGE_RETURN,
	QP_EDGE_ESCAPE,    /* a jump to code that cannot be followed */
	QP_EDGE_TAIL_CALL, /* a jump to the start of a function */
	QP_EDGE_LOOP,      /* the same, where it is only the next round of a loop */
};

struct qp_edge {
	enum qp_edge_kind kind;
	struct qp_instruction instruction;
};

struct qp_flow {
	GArray *extents; /* of struct qp_extent: the function, and the code that it jumps to */
	GArray *edges;   /* of struct qp_edge */
	bool is_known;   /* if not, the function could not be decoded, and has no edges */
	bool makes_calls, may_use_stack, escapes, loops_to_start;
};

void qp_flow_init(struct qp_flow *flow, struct qp_code_file *file, uint64_t function);
void qp_flow_deinit(struct qp_flow *flow);

bool qp_flow_reaches(const struct qp_flow *flow, uint64_t offset);
