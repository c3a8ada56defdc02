/* A radix tree over the stack pointer. Its nodes are never freed, as addresses are used again. */
#include "runtime/hooks/thread/parked.h"

#include <string.h>

#include "runtime/hooks/thread/slab.h"

/* No two living fibers are parked within one place. */
#define PLACE_SIZE ((uintptr_t)1024)
#define LEVEL_BITS 4
#define FANOUT (1 << LEVEL_BITS)
#define ROOT_SHIFT (9 * LEVEL_BITS)
/* A fiber is found from this many places away. */
#define FARTHEST ((uintptr_t)1 << 15)

static void *root[FANOUT];

static void **make_slot(uintptr_t place)
{
	void **node = root;
	for (unsigned shift = ROOT_SHIFT; shift; shift -= LEVEL_BITS) {
		void **slot = &node[(place >> shift) % FANOUT];
		if (!QP_LOAD(*slot)) {
			void *child = qp_slab_take(sizeof(root));
			if (!child)
				return NULL;
			memset(child, 0, sizeof(root));
			if (!QP_SWAP_IF(*slot, NULL, child))
				qp_slab_give_back(child, sizeof(root));
		}
		node = QP_LOAD(*slot);
	}
	return &node[place % FANOUT];
}

struct cursor {
	uintptr_t place, last;
	void **slot;
	struct qp_stack *stack; /* another thread may take it, so only its own fields can be read */
};

/* Moves on to the first fiber at or after the cursor's place. */
static bool seek(struct cursor *at)
{
	void **node = root;
	for (unsigned shift = ROOT_SHIFT; at->place <= at->last;) {
		at->slot = &node[(at->place >> shift) % FANOUT];
		void *child = QP_LOAD(*at->slot);
		if (child && !shift) {
			at->stack = child;
			return true;
		}
		if (child) {
			node = child;
			shift -= LEVEL_BITS;
			continue;
		}
		at->place = ((at->place >> shift) + 1) << shift;
		if ((at->place >> shift) % FANOUT == 0) {
			node = root;
			shift = ROOT_SHIFT;
		}
	}
	return false;
}

static bool claim(const struct cursor *at)
{
	return QP_SWAP_IF(*at->slot, (void *)at->stack, NULL);
}

struct qp_stack *qp_parked_add(struct qp_stack *stack)
{
	void **slot = make_slot(stack->parked_sp / PLACE_SIZE);
	struct qp_stack *copy = slot ? qp_stack_store(stack) : NULL;
	return copy ? __atomic_exchange_n(slot, copy, __ATOMIC_ACQ_REL) : stack;
}

static uintptr_t distance_from(const struct qp_stack *stack, uintptr_t sp)
{
	return QP_MAX(stack->parked_sp, sp) - QP_MIN(stack->parked_sp, sp);
}

struct search {
	uintptr_t sp;
	struct qp_fit fit;
	struct cursor best;
};

static void consider(struct search *search, const struct cursor *at)
{
	struct qp_fit fit = qp_stack_fit(at->stack, search->sp);
	const struct qp_stack *best = search->best.stack;
	if (qp_fit_is_better(fit, search->fit) ||
	    (best && !qp_fit_is_better(search->fit, fit) &&
	     distance_from(at->stack, search->sp) < distance_from(best, search->sp))) {
		search->fit = fit;
		search->best = *at;
	}
}

/* A fiber mostly goes on where it was parked. If not, it is the nearest on one side or the other.
 */
struct qp_stack *qp_parked_take(uintptr_t sp, struct qp_fit rival)
{
	struct search search = { sp, .fit = rival };
	uintptr_t place = sp / PLACE_SIZE;
	bool has_lower = false;
	for (uintptr_t radius = 1; radius <= FARTHEST && !has_lower; radius *= 8) {
		struct cursor at = { place - QP_MIN(radius, place),
				     .last = place + (radius == 1 ? 1 : FARTHEST) };
		for (; seek(&at); at.place++) {
			consider(&search, &at);
			has_lower |= radius > 1 && at.place < place;
			if (at.place > place + 1)
				break;
		}
		if (!search.fit.distance)
			break;
	}
	return search.best.stack && claim(&search.best) ? search.best.stack : NULL;
}

struct qp_stack *qp_parked_take_from(struct qp_range memory)
{
	struct cursor at = { memory.begin / PLACE_SIZE, .last = memory.end / PLACE_SIZE };
	for (; seek(&at); at.place++)
		if (qp_range_has(memory, at.stack->parked_sp) && claim(&at))
			return at.stack;
	return NULL;
}
