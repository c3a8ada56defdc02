/* Work on call stacks whose cost does not grow with their depth. */
#pragma once
#include "analyzer/model/stacks.h"

/* Makes a stack's value out of its caller's, which is NULL at the outermost call. */
typedef const void *qp_stack_step(void *data, const void *of_caller, const struct qp_stack *stack);

/* NULL for the empty stack. `known` is a table of pointers, in which each value is made once. */
const void *qp_stack_derive(GHashTable *known, const struct qp_stack *stack, qp_stack_step *step,
			    void *data);
