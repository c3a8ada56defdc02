#include "runtime/recorder/perf/run_delays.h"

#include "runtime/recorder/clock.h"
#include "runtime/recorder/perf/proc.h"

#define READING_PERIOD_NS (4 * QP_MS)
/* With many threads, readings take no more than one part in this many of the time. */
#define COST_RATIO 20
/* A sleeper is looked at again once its wait has grown by one part in this many. */
#define LOOK_RATIO 32
#define LOOKS_IN_A_DRAIN 64

struct thread {
	pid_t tid, pid;
	enum {
		ON_CPU,
		PREEMPTED,
		WAITING
	} state;
	uint64_t since_ns;
	uint64_t look_began_ns, look_ended_ns; /* of the last look that found it asleep */
	uint64_t next_look_ns;

	bool has_base;
	uint64_t base_ns; /* of the kernel's sum, what is accounted for */

	/* Of the present drain. */
	bool has_come_in, has_reading;
	uint64_t reading_ns, read_at_ns;
	uint64_t preempted_ns, waited_ns; /* in all, before the reading */
	uint64_t ready_ns;                /* still to share among those waits */
};

struct qp_run_delays {
	GHashTable *threads;
	GArray *held; /* of struct qp_held_record */
	uint64_t opened_ns;
};

static struct thread *thread_of(struct qp_run_delays *delays, pid_t pid, pid_t tid)
{
	struct thread *thread = g_hash_table_lookup(delays->threads, &tid);
	if (thread)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){ tid, pid, WAITING, .since_ns = delays->opened_ns };
	g_hash_table_insert(delays->threads, &thread->tid, thread);
	return thread;
}

struct qp_run_delays *qp_run_delays_create(pid_t pid)
{
	struct qp_run_delays *delays = g_new(struct qp_run_delays, 1);
	*delays = (struct qp_run_delays){
		g_hash_table_new_full(g_int_hash, g_int_equal, NULL, g_free),
		g_array_new(false, false, sizeof(struct qp_held_record)), qp_now_ns()
	};
	g_autoptr(GArray) tids = pid ? qp_proc_threads(pid) : NULL;
	for (guint i = 0; tids && i < tids->len; i++) {
		struct thread *thread = thread_of(delays, pid, g_array_index(tids, pid_t, i));
		thread->has_base = qp_proc_run_delay(pid, thread->tid, &thread->base_ns);
	}
	return delays;
}

void qp_run_delays_destroy(struct qp_run_delays *delays)
{
	g_hash_table_unref(delays->threads);
	g_array_unref(delays->held);
	g_free(delays);
}

static void hold(const struct qp_perf_record *record, void *data)
{
	struct qp_run_delays *delays = data;
	struct qp_held_record held = { .record = *record };
	if (record->body)
		memcpy(held.body, record->body, MIN(sizeof(held.body), record->body_size));
	g_array_append_val(delays->held, held);
}

static bool is_switch(const struct qp_perf_record *record)
{
	return record->tid > 0 &&
	       (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE);
}

static bool is_switch_in(const struct qp_perf_record *record)
{
	return is_switch(record) && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
}

static struct qp_held_record *held_at(const struct qp_run_delays *delays, guint index)
{
	return &g_array_index(delays->held, struct qp_held_record, index);
}

static void take_readings(struct qp_run_delays *delays, GPtrArray *active)
{
	for (guint i = 0; i < delays->held->len; i++) {
		const struct qp_perf_record *record = &held_at(delays, i)->record;
		if (held_at(delays, i)->is_measured || !is_switch_in(record))
			continue;
		struct thread *thread = thread_of(delays, record->pid, record->tid);
		if (thread->has_come_in)
			continue;
		thread->has_come_in = true;
		thread->has_reading =
			qp_proc_run_delay(thread->pid, thread->tid, &thread->reading_ns);
		thread->read_at_ns = qp_now_ns();
		g_ptr_array_add(active, thread);
	}
}

static void on_switch_in(struct thread *thread, struct qp_held_record *held)
{
	uint64_t now_ns = held->record.time_ns;
	if (thread->state == PREEMPTED)
		thread->preempted_ns += now_ns - MIN(now_ns, thread->since_ns);
	if (thread->state == WAITING) {
		/* A look that ended after the wait may have found the thread in its next one. */
		uint64_t from_ns = thread->look_ended_ns < now_ns
					   ? MAX(thread->since_ns, thread->look_began_ns)
					   : thread->since_ns;
		held->wait_end.unknown_ns = now_ns - MIN(now_ns, from_ns);
		thread->waited_ns += held->wait_end.unknown_ns;
	}
	thread->state = ON_CPU;
}

static void forget_base(G_GNUC_UNUSED void *tid, void *thread, G_GNUC_UNUSED void *unused)
{
	((struct thread *)thread)->has_base = false;
}

static void follow_record(struct qp_run_delays *delays, struct qp_held_record *held)
{
	const struct qp_perf_record *record = &held->record;
	const struct qp_perf_task *task = (const void *)held->body;
	struct thread *thread = NULL;
	if (record->type == PERF_RECORD_LOST) {
		g_hash_table_foreach(delays->threads, forget_base, NULL);
	} else if (record->type == PERF_RECORD_FORK && task->tid > 0) {
		thread = thread_of(delays, task->pid, task->tid);
		thread->state = PREEMPTED;
		thread->has_base = true;
		thread->base_ns = 0;
	} else if (is_switch_in(record)) {
		on_switch_in(thread_of(delays, record->pid, record->tid), held);
	} else if (is_switch(record)) {
		thread = thread_of(delays, record->pid, record->tid);
		thread->state =
			record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PREEMPTED : WAITING;
		thread->next_look_ns = 0;
	}
	if (thread)
		thread->since_ns = record->time_ns;
}

/* A thread that is moved while it is queued has a part of its next delay in the sum already. */
static void settle(struct thread *thread)
{
	if (!thread->has_reading || !thread->has_base) {
		thread->has_base = thread->has_reading;
		thread->has_reading = false;
		thread->base_ns = thread->reading_ns;
		return;
	}
	uint64_t accounted_ns = MIN(thread->base_ns + thread->preempted_ns, thread->reading_ns);
	thread->ready_ns = MIN(thread->reading_ns - accounted_ns, thread->waited_ns);
	thread->base_ns =
		thread->state == ON_CPU ? thread->reading_ns : accounted_ns + thread->ready_ns;
}

static void share(struct thread *thread, struct qp_wait_end *end)
{
	if (!thread->has_reading || !end->unknown_ns)
		return;
	double part = (double)end->unknown_ns / (double)thread->waited_ns;
	uint64_t ready_ns = MIN((uint64_t)((double)thread->ready_ns * part), thread->ready_ns);
	thread->waited_ns -= end->unknown_ns;
	thread->ready_ns -= ready_ns;
	*end = (struct qp_wait_end){ .ready_ns = ready_ns };
}

/*
 * The first `due` records came before the readings. A later one is measured now only if its
 * thread's reading includes it.
 */
static void measure(struct qp_run_delays *delays, const GPtrArray *active, guint due)
{
	g_autoptr(GPtrArray) switch_ins = g_ptr_array_new();
	for (guint i = 0; i < delays->held->len; i++) {
		struct qp_held_record *held = held_at(delays, i);
		const struct qp_perf_record *record = &held->record;
		const struct thread *thread = g_hash_table_lookup(delays->threads, &record->tid);
		bool was_read =
			is_switch(record) && thread && record->time_ns <= thread->read_at_ns;
		if (held->is_measured || (i >= due && !was_read))
			continue;
		held->is_measured = true;
		follow_record(delays, held);
		if (is_switch_in(record))
			g_ptr_array_add(switch_ins, held);
	}
	QP_FOR_EACH(struct thread, thread, active)
		settle(thread);
	QP_FOR_EACH(struct qp_held_record, held, switch_ins)
		share(thread_of(delays, held->record.pid, held->record.tid), &held->wait_end);
	QP_FOR_EACH(struct thread, thread, active) {
		thread->has_come_in = thread->has_reading = false;
		thread->preempted_ns = thread->waited_ns = 0;
	}
}

/* Returns when the next look is due. A look bounds both the ready time and what may stay unknown.
 */
static uint64_t look_at_sleepers(struct qp_run_delays *delays)
{
	uint64_t next_ns = QP_NEVER, now_ns = qp_now_ns();
	GHashTableIter iterator;
	struct thread *thread;
	g_hash_table_iter_init(&iterator, delays->threads);
	for (int looks = 0; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);) {
		if (thread->state != WAITING)
			continue;
		if (now_ns >= thread->next_look_ns && looks++ < LOOKS_IN_A_DRAIN) {
			if (qp_proc_is_asleep(thread->pid, thread->tid)) {
				thread->look_began_ns = now_ns;
				thread->look_ended_ns = qp_now_ns();
			}
			thread->next_look_ns = now_ns + (now_ns - thread->since_ns) / LOOK_RATIO;
		}
		next_ns = MIN(next_ns, thread->next_look_ns);
	}
	return next_ns;
}

uint64_t qp_run_delays_drain(struct qp_run_delays *delays, struct qp_rings *rings,
			     void (*handler)(const struct qp_held_record *held, void *data),
			     void *data)
{
	g_autoptr(GPtrArray) active = g_ptr_array_new();
	qp_rings_drain(rings, hold, delays);
	guint due = delays->held->len;
	uint64_t cost_ns = qp_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	take_readings(delays, active);
	if (active->len)
		qp_rings_drain(rings, hold, delays);
	measure(delays, active, due);

	guint done = 0;
	for (; done < delays->held->len && held_at(delays, done)->is_measured; done++) {
		struct qp_held_record *held = held_at(delays, done);
		held->record.body = held->body;
		handler(held, data);
		if (held->record.type == PERF_RECORD_EXIT)
			g_hash_table_remove(delays->threads, &held->record.tid);
	}
	g_array_remove_range(delays->held, 0, done);

	uint64_t next_look_ns = look_at_sleepers(delays), now_ns = qp_now_ns();
	cost_ns = qp_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
	uint64_t period_ns = MAX(READING_PERIOD_NS, COST_RATIO * cost_ns);
	if (active->len)
		return period_ns;
	return next_look_ns == QP_NEVER ? 0
					: MAX(period_ns, next_look_ns - MIN(next_look_ns, now_ns));
}
