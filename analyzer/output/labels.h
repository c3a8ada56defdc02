/* What every output calls a thread and a stack. The text may hold any bytes. */
#pragma once
#include "analyzer/store/profile.h"

/* "main > frame > reload_config", with the middle of a very deep stack left out. Caller frees. */
char *qp_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack);
/* The same for people: see qp_symbolizer_label(). */
char *qp_stack_label(struct qp_symbolizer *symbolizer, const struct qp_stack *stack);

/* The calls of that text, outermost first, where NULL stands for the middle. Returns how many. */
#define QP_SHOWN_CALLS (2 * QP_STACK_END + 1)
guint qp_stack_shown_calls(const struct qp_stack *stack,
			   const struct qp_stack *calls[static QP_SHOWN_CALLS]);
/* "(12 more)", for that middle. The caller frees it. */
char *qp_calls_left_out_text(const struct qp_stack *stack);

/* "logger (274)". The caller frees it. */
char *qp_thread_text(const struct qp_thread *thread);
