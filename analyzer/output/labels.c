#include "analyzer/output/labels.h"

static void append_innermost(GString *text, struct qp_symbolizer *symbolizer,
			     const struct qp_stack *stack, unsigned count)
{
	struct qp_function *functions[2 * QP_STACK_END + 1];
	unsigned found = 0;
	for (; stack && found < count; stack = stack->caller)
		functions[found++] = stack->function;
	while (found--) {
		g_string_append(text, text->len ? " > " : "");
		g_string_append(text, qp_symbolizer_name(symbolizer, functions[found]));
	}
}

char *qp_stack_text(struct qp_symbolizer *symbolizer, const struct qp_stack *stack)
{
	GString *text = g_string_new(NULL);
	unsigned count = stack ? stack->depth : 0;
	if (count > 2 * QP_STACK_END + 1) {
		append_innermost(text, symbolizer, stack->outer, QP_STACK_END);
		g_string_append_printf(text, " > (%u more)", count - 2 * QP_STACK_END);
		count = QP_STACK_END;
	}
	append_innermost(text, symbolizer, stack, count);
	return g_string_free(text, FALSE);
}

char *qp_thread_text(const struct qp_thread *thread)
{
	return g_strdup_printf("%s (%d)", thread->name[0] ? thread->name : "thread", thread->tid);
}
