#include "analyzer/output/labels.h"

guint qp_stack_shown_calls(const struct qp_stack *stack,
			   const struct qp_stack *calls[static QP_SHOWN_CALLS])
{
	guint count = stack ? MIN(stack->depth, QP_SHOWN_CALLS) : 0;
	const struct qp_stack *call = stack;
	for (guint i = count; i--;) {
		bool is_middle = i == QP_STACK_END && stack->depth > QP_SHOWN_CALLS;
		calls[i] = is_middle ? NULL : call;
		call = is_middle ? stack->outer : call->caller;
	}
	return count;
}

char *qp_calls_left_out_text(const struct qp_stack *stack)
{
	return g_strdup_printf("(%u more)", stack->depth - 2 * QP_STACK_END);
}

static char *join_calls(struct qp_symbolizer *symbolizer, const struct qp_stack *stack,
			const char *(*name_of)(struct qp_symbolizer *, struct qp_function *))
{
	GString *text = g_string_new(NULL);
	const struct qp_stack *calls[QP_SHOWN_CALLS];
	for (guint i = 0, count = qp_stack_shown_calls(stack, calls); i < count; i++) {
		g_autofree char *more = calls[i] ? NULL : qp_calls_left_out_text(stack);
		g_string_append(text, i ? " > " : "");
		g_string_append(text, calls[i] ? name_of(symbolizer, calls[i]->function) : more);
	}
	return g_string_free(text, FALSE);
}

char *qp_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack)
{
	return join_calls(symbolizer, stack, qp_symbolizer_name);
}

char *qp_stack_label(struct qp_symbolizer *symbolizer, const struct qp_stack *stack)
{
	return join_calls(symbolizer, stack, qp_symbolizer_label);
}

char *qp_thread_text(const struct qp_thread *thread)
{
	return g_strdup_printf("%s (%d)", thread->name[0] ? thread->name : "thread", thread->tid);
}
