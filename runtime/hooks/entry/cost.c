#include "runtime/hooks/entry/cost.h"

#include "runtime/hooks/entry/hooks.h"
#include "runtime/hooks/thread/pool.h"
#include "runtime/hooks/writers/slots.h"

#define ROUNDS 4
#define CALLS 128

static uint64_t cost_ps;

static void prepare_rehearsal(struct qp_thread *dummy, const struct qp_thread *thread,
			      uintptr_t function)
{
	static const struct qp_settings no_filter;
	dummy->is_rehearsal = dummy->is_recording = true;
	dummy->gate = thread->gate;
	dummy->route = QP_ROUTE_FILE;
	dummy->settings = &no_filter;
	dummy->clock = thread->clock;
	dummy->quick_ticks = QP_PACKED_LONG;
	dummy->last = qp_clock_read(dummy->clock);
	dummy->deadline = UINT64_MAX;
	dummy->chunk = (void *)dummy->scratch;
	dummy->used = &dummy->chunk->used;
	dummy->base = dummy->cursor = dummy->chunk->bytes;
	dummy->limit = dummy->scratch + QP_SCRATCH_SIZE;
	struct qp_known *known = qp_slots_know(dummy, function);
	known->is_told = true;
	known->slot_plus_one = 1;
}

static uint64_t time_round(void *function)
{
	uint64_t begin_ns = qp_time_ns(CLOCK_MONOTONIC);
	for (int call = 0; call < CALLS; call++) {
		qp_hook_enter(function, NULL);
		qp_hook_exit(function, NULL);
	}
	return qp_time_ns(CLOCK_MONOTONIC) - begin_ns;
}

void qp_cost_measure(const struct qp_thread *thread)
{
	static bool was_tried;
	if (!QP_SWAP_IF(was_tried, false, true))
		return;
	struct qp_thread *dummy = qp_pool_take(), *self = qp_self;
	if (!dummy)
		return;
	prepare_rehearsal(dummy, thread, (uintptr_t)&cost_ps);
	qp_self = dummy;
	uint64_t best_ns = UINT64_MAX;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t ns = time_round(&cost_ps);
		best_ns = QP_MIN(best_ns, ns);
	}
	qp_self = self;
	QP_STORE(cost_ps, best_ns * 1000 / CALLS);
	qp_pool_give_back(dummy);
}

uint64_t qp_cost_ps(void)
{
	return QP_LOAD(cost_ps);
}
