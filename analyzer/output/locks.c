#include "analyzer/output/locks.h"

#include <inttypes.h>

#include "common/loops.h"

/* A function's two addresses tell where its binary was loaded, and so what else lies there. */
static char *find_symbol(struct qp_symbolizer *symbolizer, const struct qp_lock *lock,
			 const GPtrArray *places)
{
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	QP_FOR_EACH(const struct qp_lock_place, place, places) {
		for (const struct qp_stack *at = place->stack;
		     at && place->thread->pid == lock->pid; at = at->caller) {
			const struct qp_function *function = qp_function_original(at->function);
			if (!function->module || !g_hash_table_add(tried, function->module))
				continue;
			char *symbol = qp_symbolizer_variable(
				symbolizer, function->module,
				lock->address - (function->address - function->offset));
			if (symbol)
				return symbol;
		}
	}
	return NULL;
}

char *qp_lock_symbol(struct qp_symbolizer *symbolizer, const struct qp_lock *lock)
{
	if (!lock->address)
		return NULL;
	char *symbol = find_symbol(symbolizer, lock, lock->waiters);
	return symbol ? symbol : find_symbol(symbolizer, lock, lock->releasers);
}

char *qp_lock_text(struct qp_symbolizer *symbolizer, const struct qp_lock *lock)
{
	g_autofree char *symbol = qp_lock_symbol(symbolizer, lock);
	if (symbol)
		return g_strdup_printf("%s in process %d", symbol, lock->pid);
	if (lock->address)
		return g_strdup_printf("the lock at 0x%" PRIx64 " in process %d", lock->address,
				       lock->pid);
	return g_str_equal(lock->syscall, QP_SYSCALL_FUTEX_LOCK)
		       ? g_strdup_printf("locks of process %d, whose addresses the trace lacks",
					 lock->pid)
		       : g_strdup_printf("file locks of process %d (%s)", lock->pid, lock->syscall);
}
