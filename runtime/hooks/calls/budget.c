#include "runtime/hooks/calls/budget.h"

#include <string.h>

#include "runtime/hooks/budget_text.h"
#include "runtime/hooks/names/drops.h"
#include "runtime/hooks/names/patching.h"
#include "runtime/hooks/thread/known.h"
#include "runtime/hooks/writers/stream.h"
#include "tracepoints/packed/parse.h"

/* A review reads the thread's CPU time, so it comes after this much has been spent. */
#define REVIEW_NS (40 * QP_US)
/* A process may overspend this much once, so that a short program has all its calls recorded. */
#define GRACE_NS (2 * (int64_t)QP_MS)
/* A thread can save this much for a burst. After a drop it gets enough to see the effect. */
#define MOST_CREDIT_NS (2 * (int64_t)QP_MS)
#define CREDIT_AFTER_DROP_NS (100 * (int64_t)QP_US)
/* Older calls count for less and less, so that a new phase is judged by itself. */
#define WINDOW_NS (50 * QP_MS)
#define LEAST_CALLS 16
/* Drops aim well below the budget, since the idle sites and the scheduler cost on top of it. */
#define AIM_PERCENT 50
/* A real-time thread takes only a few short steps at a time. */
#define MOST_REAL_TIME_DROPS 4

/* What saving the vector registers and the general way add to a call. */
#define GENERAL_WAY_NS 300
#define LEAST_CALL_NS 10
#define LOAD_PERIOD_NS (250 * QP_MS)
#define WHOLE_LOAD 1000
#define LEAST_LOAD 50

#define ENTRY_COUNT (QP_TALLY_BUCKETS + QP_TALLY_PROBES)

static int64_t grace_spent_ns;

/* The measured cost is that of a warm loop. Amid other work, caches and predictions miss. */
static uint64_t call_cost_ns(const struct qp_thread *thread)
{
	uint64_t ns = QP_MAX(qp_process.call_cost_ps * 3 / 1000, LEAST_CALL_NS);
	if (thread->is_recording && thread->writer == &qp_event_writer)
		ns += 2 * thread->event_cost_ns;
	bool is_quick = thread->is_recording && thread->chunk && !thread->copy &&
			qp_process.clock.kind == QP_CLOCK_COUNTER;
	return ns + (is_quick ? 0 : GENERAL_WAY_NS);
}

/* How many CPUs the process has lately kept busy, in thousandths. */
static uint64_t process_load(void)
{
	static uint64_t wall_ns, cpu_ns, load = WHOLE_LOAD;
	uint64_t now_ns = qp_time_ns(CLOCK_MONOTONIC_COARSE), then_ns = QP_LOAD(wall_ns);
	if (now_ns >= then_ns + LOAD_PERIOD_NS && QP_SWAP_IF(wall_ns, then_ns, now_ns)) {
		uint64_t ran_ns = qp_time_ns(CLOCK_PROCESS_CPUTIME_ID);
		uint64_t before_ns = __atomic_exchange_n(&cpu_ns, ran_ns, __ATOMIC_RELAXED);
		if (then_ns && ran_ns > before_ns)
			QP_STORE(load, (ran_ns - before_ns) * WHOLE_LOAD / (now_ns - then_ns));
	}
	return QP_MAX(QP_LOAD(load), LEAST_LOAD);
}

/* A flight recorder also limits the calls of a second, for all threads together. */
static uint64_t present_budget(const struct qp_thread *thread, uint64_t cost_ns)
{
	uint64_t budget = thread->settings->budget, rate = thread->settings->max_call_rate;
	if (!rate)
		return budget;
	uint64_t share =
		rate * cost_ns / (QP_SECOND / QP_WHOLE_BUDGET) * WHOLE_LOAD / process_load();
	return QP_MIN(budget, share);
}

static void clear_window(struct qp_tally *tally)
{
	memset(tally->entries, 0, sizeof(tally->entries));
	tally->window_ns = tally->window_cost_ns = 0;
}

/* Entries stay, since a search would stop at a hole. A full table is cleared instead. */
static void age_window(struct qp_tally *tally)
{
	size_t used = 0;
	for (struct qp_tally_entry *entry = tally->entries; entry < tally->entries + ENTRY_COUNT;
	     entry++) {
		used += entry->function != 0;
		entry->ticks = entry->calls > 1 ? entry->ticks / 2 : 0;
		entry->calls /= 2;
	}
	tally->window_ns /= 2;
	tally->window_cost_ns /= 2;
	if (used > QP_TALLY_BUCKETS / 2)
		clear_window(tally);
}

static uint64_t mean_ns(const struct qp_tally_entry *entry)
{
	return qp_packed_ticks_to_ns(entry->ticks / entry->calls, qp_process.clock.rough_rate);
}

/* The function that tells least for its cost, or NULL if none has been called enough to judge. */
static struct qp_tally_entry *find_worst(struct qp_tally *tally, uint64_t cost_ns)
{
	struct qp_tally_entry *worst = NULL;
	uint64_t worst_score = 0;
	for (struct qp_tally_entry *entry = tally->entries; entry < tally->entries + ENTRY_COUNT;
	     entry++) {
		uint64_t score = entry->calls < LEAST_CALLS
					 ? 0
					 : (entry->calls << 30) / (mean_ns(entry) + cost_ns);
		if (score > worst_score) {
			worst_score = score;
			worst = entry;
		}
	}
	return worst;
}

static void choose_until_fit(struct qp_thread *thread, uint64_t budget, uint64_t cost_ns)
{
	struct qp_tally *tally = &thread->tally;
	uint64_t calls = 0, own_ns = tally->window_ns -
				     QP_MIN(tally->window_cost_ns, tally->window_ns / 8 * 7);
	uint64_t allowed = own_ns * budget / QP_WHOLE_BUDGET * AIM_PERCENT / 100 / cost_ns;
	for (struct qp_tally_entry *entry = tally->entries; entry < tally->entries + ENTRY_COUNT;
	     entry++)
		calls += entry->calls;

	uint32_t count = 0, most = qp_is_real_time() ? MOST_REAL_TIME_DROPS : QP_TALLY_MOST_CHOSEN;
	for (struct qp_tally_entry *worst;
	     calls > allowed && count < most && (worst = find_worst(tally, cost_ns)); count++) {
		tally->chosen[count] = *worst;
		tally->chosen_count = count + 1;
		/* Its next call then takes the general way. */
		struct qp_known *known = qp_known_probe(thread, worst->function);
		if (!known->is_hidden)
			known->quick = QP_QUICK_NOTHING;
		calls -= worst->calls;
		*worst = (struct qp_tally_entry){ .function = worst->function };
	}
	if (count < most && (count || calls <= allowed)) {
		clear_window(tally);
		tally->credit_ns = CREDIT_AFTER_DROP_NS;
	}
}

static void review(struct qp_thread *thread)
{
	struct qp_tally *tally = &thread->tally;
	uint64_t cost_ns = call_cost_ns(thread), budget = present_budget(thread, cost_ns);
	uint64_t spent_ns = (uint64_t)(tally->calls_a_review - tally->calls_to_review) * cost_ns;
	uint64_t cpu_ns = qp_time_ns(CLOCK_THREAD_CPUTIME_ID);
	/* The clock starts again in a forked child. A long time earns no more than this. */
	uint64_t ran_ns = cpu_ns >= tally->cpu_ns ? cpu_ns - tally->cpu_ns : cpu_ns;
	ran_ns = QP_MIN(ran_ns, 1000 * QP_SECOND);
	tally->cpu_ns = cpu_ns;
	tally->calls_to_review = tally->calls_a_review = (int32_t)(REVIEW_NS / cost_ns + 1);
	tally->window_ns += ran_ns;
	tally->window_cost_ns += spent_ns;
	tally->credit_ns += (int64_t)(ran_ns * budget / QP_WHOLE_BUDGET) - (int64_t)spent_ns;

	if (tally->credit_ns >= MOST_CREDIT_NS) {
		tally->credit_ns = MOST_CREDIT_NS;
		clear_window(tally);
	} else if (tally->credit_ns < 0) {
		bool has_grace = QP_LOAD(grace_spent_ns) < GRACE_NS;
		if (has_grace)
			QP_ADD(grace_spent_ns, -tally->credit_ns);
		tally->credit_ns = 0;
		if (!has_grace)
			choose_until_fit(thread, budget, cost_ns);
	}
	/* With few calls, a window must be long to hold enough of them. */
	if (tally->window_ns > WINDOW_NS && tally->window_cost_ns > 4 * REVIEW_NS)
		age_window(tally);
}

void qp_budget_count(struct qp_thread *thread, uintptr_t function, uint64_t ticks)
{
	qp_tally_add(&thread->tally, function, ticks);
	if (thread->tally.calls_to_review < 0)
		review(thread);
}

static void drop(struct qp_thread *thread, const struct qp_tally_entry *entry)
{
	struct qp_module *module = qp_modules_find(entry->function);
	if (!module || (!qp_drops_has(module, entry->function) &&
			!qp_drops_add(module, entry->function, entry->calls, mean_ns(entry)))) {
		qp_known_get(thread, entry->function)->is_kept = true;
		return;
	}
	if (thread->is_recording)
		qp_stream_emit_name(thread, entry->function);
	qp_stream_emit_drops(thread);
	struct qp_known *known = qp_known_get(thread, entry->function);
	known->is_hidden = true;
	known->quick = QP_QUICK_HIDE;
	qp_patching_drop(module, entry->function);
}

void qp_budget_before_call(struct qp_thread *thread, uintptr_t function)
{
	struct qp_tally *tally = &thread->tally;
	for (uint32_t i = 0; i < tally->chosen_count; i++) {
		if (tally->chosen[i].function != function)
			continue;
		uint64_t mask = qp_signals_block();
		if (thread->settings->budget && !qp_known_get(thread, function)->is_kept)
			drop(thread, &tally->chosen[i]);
		tally->chosen[i] = tally->chosen[--tally->chosen_count];
		qp_signals_restore(mask);
		return;
	}
}

void qp_budget_end_thread(struct qp_thread *thread)
{
	struct qp_tally *tally = &thread->tally;
	if (tally->calls_a_review && thread->writer && thread->settings->budget)
		review(thread);
	tally->cpu_ns = 0;
}

void qp_budget_restart(struct qp_thread *thread)
{
	struct qp_tally *tally = &thread->tally;
	uint32_t epoch = QP_LOAD(qp_process.control->patching.epoch);
	if (tally->epoch == epoch)
		return;
	if (tally->calls_a_review)
		memset(tally, 0, sizeof(*tally));
	tally->epoch = epoch;
}
