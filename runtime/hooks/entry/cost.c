#include "runtime/hooks/entry/cost.h"

#include "runtime/hooks/entry/hooks.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/thread/pool.h"
#include "runtime/hooks/writers/chunks.h"

#define ROUNDS 4
#define CALLS 64

/* Two addresses that stand for functions. */
static char recorded, excluded;

/* A thread that writes into its own scratch memory, and never needs a chunk or a name. */
static void prepare_dummy(struct qp_thread *dummy)
{
	static const struct qp_settings no_filter;
	dummy->is_rehearsal = dummy->is_recording = true;
	dummy->gate = qp_process_gate();
	dummy->writer = &qp_file_writer;
	dummy->settings = &no_filter;
	dummy->stack.reach_size = UINTPTR_MAX;
	dummy->quick_ticks = QP_PACKED_LONG;
	dummy->last = qp_clock_read(&qp_process.clock);
	dummy->deadline = UINT64_MAX;
	dummy->chunk = (void *)dummy->scratch;
	dummy->used = &dummy->chunk->used;
	dummy->base = dummy->cursor = dummy->chunk->bytes;
	dummy->limit = dummy->scratch + QP_SCRATCH_SIZE - QP_CHUNK_SLACK;
	struct qp_known *known = qp_known_get(dummy, (uintptr_t)&recorded);
	known->is_emitted = true;
	known->slot_plus_one = 1;
	known = qp_known_get(dummy, (uintptr_t)&excluded);
	known->is_hidden = true;
	known->quick = QP_QUICK_HIDE;
}

static uint64_t least_cost_ps(void *function)
{
	uint64_t least_ns = UINT64_MAX;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t begin_ns = qp_time_ns(CLOCK_MONOTONIC);
		for (int call = 0; call < CALLS; call++) {
			qp_hook_enter(function, NULL);
			qp_hook_exit(function, NULL);
		}
		uint64_t ns = qp_time_ns(CLOCK_MONOTONIC) - begin_ns;
		least_ns = QP_MIN(least_ns, ns);
	}
	return least_ns * 1000 / CALLS;
}

void qp_cost_measure(void)
{
	struct qp_thread *dummy = qp_pool_take(), *self = qp_self;
	if (!dummy)
		return;
	/* An idle process's hooks would do nothing. Another thread that passes this gate finds no
	 * writer. */
	static const uint32_t open_gate = 1;
	const uint32_t *own_gate = qp_gate_page.gate;
	uint64_t mask = qp_signals_block();
	if (!qp_process_gate())
		QP_STORE(qp_gate_page.gate, &open_gate);
	prepare_dummy(dummy);
	qp_self = dummy;
	qp_process.call_cost_ps = least_cost_ps(&recorded);
	qp_process.excluded_cost_ps = least_cost_ps(&excluded);
	qp_self = self;
	QP_STORE(qp_gate_page.gate, own_gate);
	qp_signals_restore(mask);
	qp_pool_give_back(dummy);
}
