/* Call stacks as values: each exists once, so pointers compare, and lasts as long as the model. */
#pragma once
#include "analyzer/model/functions.h"

#define QP_MAX_STACKS (1U << 21)
#define QP_STACK_END 32

/* NULL is the empty stack. */
struct qp_stack {
	const struct qp_stack *caller;
	const struct qp_stack *outer; /* its outermost QP_STACK_END calls */
	struct qp_function *function; /* the innermost */
	uint32_t depth;               /* from 1 */
	uint32_t index;               /* dense, from 0; a caller's is lower */
};

struct qp_stacks;

struct qp_stacks *qp_stacks_create(void);
void qp_stacks_destroy(struct qp_stacks *stacks);

/* With QP_MAX_STACKS of them, a new stack loses its callers and is the function alone. */
const struct qp_stack *qp_stacks_extend(struct qp_stacks *stacks, const struct qp_stack *caller,
					struct qp_function *function);
bool qp_stacks_overflowed(const struct qp_stacks *stacks);
