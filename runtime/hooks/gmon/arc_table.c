/* The table. mcount() comes here with a function's arguments still in the vector registers. */
#include "runtime/hooks/gmon/arc_table.h"

#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/system/cpu.h"
#include "runtime/hooks/thread/thread.h"
#include "runtime/hooks/timer/timer.h"

#define THREAD_LANES 8
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

uint8_t qp_counting = QP_COUNTING_UNDECIDED;

static __thread uint32_t own_lane __attribute__((tls_model("initial-exec")));

static bool is_loaded(const struct qp_module *module)
{
	return !module || QP_LOAD(module->is_loaded);
}

/* A library that comes back to the same addresses takes up its entries again. */
static bool is_current(const struct qp_count *entry)
{
	return is_loaded(entry->to_module) && is_loaded(entry->from_module);
}

static struct qp_count *add_entry(uint32_t *bucket, uint64_t from, uint64_t to, uint32_t lane)
{
	struct qp_counts *counts = qp_counts;
	uint32_t index = QP_LOAD(counts->last) < QP_COUNTS_ENTRIES ? QP_ADD(counts->last, 1)
								   : QP_COUNTS_ENTRIES;
	struct qp_count *entry = index < QP_COUNTS_ENTRIES ? qp_segments_add_entry(index) : NULL;
	if (!entry)
		return NULL;
	entry->from = from;
	entry->lane = lane;
	QP_STORE(entry->to, to);
	do
		entry->next = QP_LOAD(*bucket);
	while (!QP_SWAP_IF(*bucket, entry->next, index));
	return entry;
}

static void count(uint64_t from, uint64_t to, uint32_t lane, enum qp_count_kind kind,
		  uint64_t amount)
{
	uint64_t hash = (from * 31 + to * THREAD_LANES + lane) * HASH_FACTOR;
	uint32_t *bucket = &qp_counts->buckets[(hash >> 48) % QP_COUNTS_BUCKETS];
	struct qp_count *entry = NULL;
	for (uint32_t index = QP_LOAD(*bucket); index && !entry;) {
		struct qp_count *next = qp_segments_entry(index);
		if (next->to == to && next->from == from && next->lane == lane && is_current(next))
			entry = next;
		index = next->next;
	}
	if (QP_UNLIKELY(!entry))
		entry = add_entry(bucket, from, to, lane);
	else if (QP_UNLIKELY(entry->is_unloaded))
		entry->is_unloaded = false;
	__atomic_fetch_add(entry ? &entry->counts[kind] : &qp_counts->lost, amount,
			   __ATOMIC_RELAXED);
}

static uint32_t lane_of_thread(void)
{
	static uint32_t threads;
	if (QP_UNLIKELY(!own_lane)) {
		own_lane = 1 + QP_ADD(threads, 1) % THREAD_LANES;
		qp_timer_join();
	}
	return own_lane;
}

static enum qp_count_kind kind_of_hooked(void)
{
	const struct qp_control *control = qp_gate_page.gate ? qp_process.control : NULL;
	return control && QP_LOAD(control->session) && !QP_LOAD(control->paused) ? QP_RECORDED
										 : QP_UNRECORDED;
}

/* A return address may lie past the end of a caller that never returns: hence the byte before. */
void qp_counts_enter(void *function, void *call_site)
{
	if (QP_LOAD(qp_counting) != QP_COUNTING_ON || qp_self->is_rehearsal)
		return;
	if (QP_UNLIKELY(!qp_counts->has_hooks))
		qp_counts->has_hooks = true;
	count((uintptr_t)call_site - 1, (uintptr_t)function, lane_of_thread(), kind_of_hooked(), 1);
}

void qp_counts_mcount(uintptr_t call_site, uintptr_t function)
{
	count(call_site - 1, function, lane_of_thread(), QP_UNRECORDED, 1);
}

static void on_tick(const ucontext_t *context, uint64_t periods)
{
	if (QP_LOAD(qp_counting) == QP_COUNTING_ON && qp_cpu_context_pc(context))
		count(0, qp_cpu_context_pc(context), QP_SAMPLE_LANE,
		      qp_counts->has_hooks ? kind_of_hooked() : QP_UNRECORDED, periods);
}

void qp_counts_listen(void)
{
	qp_timer_listen(QP_TIMER_COUNTS, on_tick, QP_COUNTS_PERIOD_NS);
}

void qp_counts_pin(void)
{
	if (QP_LOAD(qp_counting) != QP_COUNTING_ON)
		return;
	for (uint32_t index = qp_counts_last(qp_counts); index; index--) {
		struct qp_count *entry = qp_segments_entry(index);
		uint64_t to = entry ? QP_LOAD(entry->to) : 0;
		if (!to || entry->to_module)
			continue;
		entry->from_module = entry->from ? qp_modules_pin(entry->from) : NULL;
		entry->to_module = qp_modules_pin(to);
	}
}

void qp_counts_retire(void)
{
	if (QP_LOAD(qp_counting) != QP_COUNTING_ON)
		return;
	for (uint32_t index = qp_counts_last(qp_counts); index; index--) {
		struct qp_count *entry = qp_segments_entry(index);
		if (entry && !is_current(entry))
			entry->is_unloaded = true;
	}
}
