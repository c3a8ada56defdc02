#include "analyzer/query/stack_folding.h"

const void *qp_stack_derive(GHashTable *known, const struct qp_stack *stack, qp_stack_step *step,
			    void *data)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	gpointer value = NULL;
	for (; stack && !g_hash_table_lookup_extended(known, stack, NULL, &value);
	     stack = stack->caller)
		g_ptr_array_add(missing, (gpointer)stack);
	for (guint i = missing->len; i--;) {
		value = (gpointer)step(data, value, missing->pdata[i]);
		g_hash_table_insert(known, missing->pdata[i], value);
	}
	return value;
}
