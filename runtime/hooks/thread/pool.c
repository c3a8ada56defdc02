#include "runtime/hooks/thread/pool.h"

#include <string.h>

#include "runtime/hooks/thread/known.h"

#define POOL_SIZE 16

static struct qp_thread *pool[POOL_SIZE];

struct qp_thread *qp_pool_take(void)
{
	struct qp_thread *thread = NULL;
	for (size_t i = 0; i < POOL_SIZE && !thread; i++)
		thread = __atomic_exchange_n(&pool[i], NULL, __ATOMIC_ACQUIRE);
	if (!thread && (thread = qp_allocate(sizeof(*thread)))) {
		qp_stack_init(&thread->stack, QP_OWN_STACK);
		qp_stack_init(&thread->own_stack, QP_OWN_STACK);
	}
	return thread;
}

void qp_pool_give_back(struct qp_thread *thread)
{
	qp_known_forget(thread);
	qp_stack_deinit(&thread->own_stack);
	qp_stack_deinit(&thread->stack);
	memset(thread, 0, offsetof(struct qp_thread, known_at));
	qp_stack_init(&thread->stack, QP_OWN_STACK);
	qp_stack_init(&thread->own_stack, QP_OWN_STACK);
	for (size_t i = 0; i < POOL_SIZE; i++)
		if (QP_SWAP_IF(pool[i], NULL, thread))
			return;
	qp_unmap(thread, sizeof(*thread));
}
