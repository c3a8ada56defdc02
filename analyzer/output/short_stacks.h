/*
 * The stacks of one table, shortened for people. They lose the C library's start-up code, and the
 * callers that all stacks with their outermost call share. One that is still too long loses calls
 * from the outside in, but never one that tells it from another stack of the table.
 */
#pragma once
#include "analyzer/output/labels.h"

struct qp_short_stacks;

struct qp_short_stacks *qp_short_stacks_create(struct qp_symbolizer *symbolizer);
void qp_short_stacks_destroy(struct qp_short_stacks *stacks);
typedef struct qp_short_stacks qp_short_stacks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_short_stacks, qp_short_stacks_destroy)

/* Add every stack of the table, which may be NULL, before asking for a text. */
void qp_short_stacks_add(struct qp_short_stacks *stacks, const struct qp_stack *stack);
/* "… > parse > lex", in `room` columns if it can be, and if that is not 0. The caller frees it. */
char *qp_short_stack_text(const struct qp_short_stacks *stacks, const struct qp_stack *stack,
			  unsigned room);
