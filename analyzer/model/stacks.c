#include "analyzer/model/stacks.h"

#define RECENT_COUNT 4096

struct qp_stacks {
	GHashTable *set;
	/* A call tree asks once for every call, which is too often for the table alone. */
	const struct qp_stack *recent[RECENT_COUNT];
	bool overflowed;
};

static guint hash_stack(gconstpointer key)
{
	const struct qp_stack *stack = key;
	return (stack->caller ? stack->caller->index + 1 : 0) * 40503U + stack->function->index;
}

static gboolean is_same_stack(gconstpointer left, gconstpointer right)
{
	const struct qp_stack *a = left;
	const struct qp_stack *b = right;
	return a->caller == b->caller && a->function == b->function;
}

struct qp_stacks *qp_stacks_create(void)
{
	struct qp_stacks *stacks = g_new0(struct qp_stacks, 1);
	stacks->set = g_hash_table_new_full(hash_stack, is_same_stack, g_free, NULL);
	return stacks;
}

void qp_stacks_destroy(struct qp_stacks *stacks)
{
	g_hash_table_destroy(stacks->set);
	g_free(stacks);
}

static const struct qp_stack *find_or_add(struct qp_stacks *stacks, struct qp_stack wanted)
{
	struct qp_stack *stack = g_hash_table_lookup(stacks->set, &wanted);
	if (!stack && g_hash_table_size(stacks->set) >= QP_MAX_STACKS) {
		stacks->overflowed = true;
		wanted.caller = NULL;
		stack = g_hash_table_lookup(stacks->set, &wanted);
	}
	if (!stack) {
		wanted.depth = wanted.caller ? wanted.caller->depth + 1 : 1;
		wanted.index = g_hash_table_size(stacks->set);
		stack = g_memdup2(&wanted, sizeof(wanted));
		stack->outer =
			stack->caller && stack->depth > QP_STACK_END ? stack->caller->outer : stack;
		g_hash_table_add(stacks->set, stack);
	}
	return stack;
}

const struct qp_stack *qp_stacks_extend(struct qp_stacks *stacks, const struct qp_stack *caller,
					struct qp_function *function)
{
	struct qp_stack wanted = { .caller = caller, .function = function };
	const struct qp_stack **recent = &stacks->recent[hash_stack(&wanted) % RECENT_COUNT];
	if (!*recent || !is_same_stack(*recent, &wanted))
		*recent = find_or_add(stacks, wanted);
	return *recent;
}

bool qp_stacks_overflowed(const struct qp_stacks *stacks)
{
	return stacks->overflowed;
}
