#include "analyzer/store/schedule.h"

#include "analyzer/store/stack_lane.h"
#include "common/containers.h"

/* The values that are mostly zero come last, where zeroes take no room. */
enum span_value {
	PRIORITY,
	NEXT_CPU,
	STACK,
	SYSCALL,
	CAUSE_KIND,
	OTHER_THREAD,
	WAKER_STACK,
	DEVICE,
	LATE,
	LOCK,
	UNINTERRUPTIBLE,
	ESTIMATED,
	BACKTRACE,
	SPAN_VALUES
};

/* Real-time priorities are negative, down to that of a deadline task. */
#define PRIORITY_BIAS 102

static uint64_t pack_priority(int32_t priority, enum qp_policy policy)
{
	uint64_t biased = priority == QP_NO_PRIORITY ? 0 : (uint32_t)priority + PRIORITY_BIAS;
	return biased * QP_POLICY_COUNT + policy;
}

static enum qp_policy unpack_policy(uint64_t value)
{
	return value % QP_POLICY_COUNT;
}

static int32_t unpack_priority(uint64_t value)
{
	uint64_t biased = value / QP_POLICY_COUNT;
	return biased ? (int32_t)((uint32_t)biased - PRIORITY_BIAS) : QP_NO_PRIORITY;
}

static uint64_t pack_thread(const struct qp_thread *thread)
{
	return thread ? thread->index + 1 : 0;
}

static const struct qp_thread *unpack_thread(const struct qp_host_store *store, uint64_t value)
{
	return value ? qp_model_threads(store->model)->pdata[value - 1] : NULL;
}

static void add_to_thread(struct qp_host_store *store, const struct qp_thread *thread,
			  enum qp_lane_kind kind, struct qp_item item)
{
	qp_group_add_item(store, qp_groups_make(store->threads, thread->index), kind, item);
}

static void add_to_cpu(struct qp_host_store *store, int32_t cpu, enum qp_lane_kind kind,
		       struct qp_item item)
{
	qp_group_add_item(store, qp_groups_make(store->cpus, (guint)cpu), kind, item);
}

static void on_span(void *data, const struct qp_span *span)
{
	struct qp_host_store *store = data;
	struct qp_item item = { span->begin_ns, span->end_ns, (uint64_t)(span->cpu + 1),
				.value_count = SPAN_VALUES };
	uint64_t *values = item.values;
	if (span->state != QP_RUNNING) {
		values[PRIORITY] = pack_priority(span->priority, span->policy);
		values[NEXT_CPU] = span->state == QP_READY ? (uint64_t)(span->next_cpu + 1) : 0;
		values[STACK] = qp_host_store_stack_number(store, span->stack);
		values[UNINTERRUPTIBLE] = span->uninterruptible;
		values[ESTIMATED] = span->stack_is_estimated;
		values[BACKTRACE] = span->stack_is_backtrace;
	}
	values[SYSCALL] = qp_host_store_name_number(store, span->syscall);

	const struct qp_wait_cause *cause = &span->cause;
	bool is_first = span->state == QP_READY && span->cpu == QP_NO_CPU;
	if (span->state == QP_BLOCKED || (is_first && cause->waker)) {
		values[CAUSE_KIND] = cause->kind;
		values[OTHER_THREAD] = pack_thread(cause->waker ? cause->waker : cause->suspect);
		values[WAKER_STACK] = qp_host_store_stack_number(store, cause->waker_stack);
		values[DEVICE] = qp_host_store_name_number(store, cause->device);
		values[LATE] = cause->deadline_ns
				       ? span->end_ns - CLAMP(cause->deadline_ns, span->begin_ns,
							      span->end_ns)
				       : 0;
		values[LOCK] = span->lock;
	}
	add_to_thread(store, span->thread, (enum qp_lane_kind)span->state, item);
}

struct qp_stored_span qp_span_of_item(const struct qp_host_store *store, enum qp_state state,
				      const struct qp_item *item)
{
	const uint64_t *values = item->values;
	struct qp_stored_span span = {
		.during = { item->begin_ns, item->end_ns },
		.state = state,
		.cpu = (int32_t)(values[NEXT_CPU] ? values[NEXT_CPU] : item->subject) - 1,
		.priority = unpack_priority(values[PRIORITY]),
		.policy = unpack_policy(values[PRIORITY]),
		.lock = values[LOCK],
		.stack = store->stacks->pdata[values[STACK]],
		.syscall = store->names->pdata[values[SYSCALL]],
		.stack_is_estimated = values[ESTIMATED],
		.stack_is_backtrace = values[BACKTRACE],
		.uninterruptible = values[UNINTERRUPTIBLE],
		.cause.kind = (enum qp_wait_kind)values[CAUSE_KIND],
		.cause.waker_stack = store->stacks->pdata[values[WAKER_STACK]],
		.cause.device = store->names->pdata[values[DEVICE]],
		.cause.deadline_ns = values[LATE] ? item->end_ns - values[LATE] : 0,
	};
	*(span.cause.kind == QP_WAIT_THREAD ? &span.cause.waker : &span.cause.suspect) =
		unpack_thread(store, values[OTHER_THREAD]);
	return span;
}

/* The item reaches back to the thread's previous move, and names the queue that it leaves. */
static void on_requeue(void *store, const struct qp_requeue *requeue)
{
	/* A thread that is placed as it wakes up never waited in its old queue. */
	if (requeue->cause != QP_MIGRATION_WAKEUP)
		add_to_thread(store, requeue->thread, QP_LANE_QUEUES,
			      (struct qp_item){ 0, requeue->time_ns,
						.subject = (uint64_t)(requeue->from_cpu + 1) });
}

static void on_migration(void *store, const struct qp_migration *migration)
{
	add_to_thread(store, migration->thread, QP_LANE_MIGRATIONS,
		      (struct qp_item){
			      migration->time_ns, migration->time_ns,
			      (uint64_t)migration->from_cpu * QP_MAX_CPUS + migration->to_cpu,
			      .value_count = 3,
			      .values = { migration->ready_ns, migration->cause,
					  qp_host_store_stack_number(store, migration->stack) } });
}

struct qp_migration qp_migration_of_item(const struct qp_host_store *store,
					 const struct qp_thread *thread, const struct qp_item *item)
{
	return (struct qp_migration){
		.thread = thread,
		.time_ns = item->begin_ns,
		.from_cpu = (int32_t)(item->subject / QP_MAX_CPUS),
		.to_cpu = (int32_t)(item->subject % QP_MAX_CPUS),
		.ready_ns = item->values[0],
		.cause = (enum qp_migration_cause)item->values[1],
		.stack = store->stacks->pdata[item->values[2]],
	};
}

static void on_overhead(void *store, const struct qp_overhead *overhead)
{
	if (overhead->is_stall)
		add_to_thread(store, overhead->thread, QP_LANE_STALLS,
			      (struct qp_item){ overhead->begin_ns, .end_ns = overhead->end_ns });
}

enum delay_value {
	FAULTS,
	MAJOR_FAULTS,
	DELAY_SYSCALL,
	IS_SAMPLED,
	LIMIT,
	IS_IN_DOUBT,
	DELAY_VALUES
};

static void on_delay(void *store, const struct qp_delay *delay)
{
	struct qp_item item = { delay->begin_ns, delay->end_ns,
				qp_host_store_stack_number(store, delay->stack),
				.value_count = DELAY_VALUES };
	item.values[FAULTS] = delay->faults.count;
	item.values[MAJOR_FAULTS] = delay->faults.major;
	item.values[DELAY_SYSCALL] = qp_host_store_name_number(store, delay->syscall);
	item.values[IS_SAMPLED] = delay->is_sampled;
	item.values[LIMIT] = delay->limit ? delay->limit->index + 1 : 0;
	item.values[IS_IN_DOUBT] = delay->is_in_doubt;
	add_to_thread(store, delay->thread,
		      delay->is_in_doubt ? QP_LANE_DOUBTS : QP_LANE_FAULTS + delay->kind, item);
}

struct qp_delay qp_delay_of_item(const struct qp_host_store *store, const struct qp_thread *thread,
				 enum qp_delay_kind kind, const struct qp_item *item)
{
	const uint64_t *values = item->values;
	return (struct qp_delay){
		kind,
		thread,
		item->begin_ns,
		item->end_ns,
		store->stacks->pdata[item->subject],
		{ values[FAULTS], values[MAJOR_FAULTS] },
		store->names->pdata[values[DELAY_SYSCALL]],
		values[IS_SAMPLED],
		values[LIMIT] ? qp_model_limits(store->model)->pdata[values[LIMIT] - 1] : NULL,
		values[IS_IN_DOUBT],
	};
}

static void on_cpu_span(void *store, const struct qp_cpu_span *span)
{
	add_to_cpu(store, span->cpu, span->thread ? QP_LANE_CPU : QP_LANE_IDLE,
		   (struct qp_item){ span->begin_ns, span->end_ns, pack_thread(span->thread),
				     .value_count = 1,
				     .values = { pack_priority(span->priority, span->policy) } });
}

static void on_interrupt(void *store, const struct qp_interrupt *interrupt)
{
	if (interrupt->nested)
		return;
	const char *label =
		qp_interrupt_label(interrupt->context, interrupt->number, interrupt->name);
	add_to_cpu(store, interrupt->cpu, QP_LANE_INTERRUPTS,
		   (struct qp_item){ interrupt->begin_ns, interrupt->end_ns,
				     .subject = qp_host_store_name_number(store, label) });
}

/* Most threads of a long trace have ended, and need no pages in memory. */
static void on_thread_end(void *data, const struct qp_thread *thread)
{
	struct qp_host_store *store = data;
	if (thread->index >= store->threads->len)
		return;
	struct qp_group *group = qp_groups_make(store->threads, thread->index);
	qp_stack_lane_finish(store, group);
	QP_FOR_EACH_LISTED(struct qp_lane, lane, group->lanes)
		qp_series_flush(&lane->items, store->spill);
}

void qp_schedule_observe(struct qp_host_store *store)
{
	static const struct qp_observer observer = {
		.on_span = on_span,
		.on_requeue = on_requeue,
		.on_migration = on_migration,
		.on_overhead = on_overhead,
		.on_delay = on_delay,
		.on_cpu_span = on_cpu_span,
		.on_interrupt = on_interrupt,
		.on_thread_end = on_thread_end,
	};
	qp_model_observe(store->model, &observer, store);
}

const struct qp_item *qp_cut_lane(const struct qp_store_cursor *cursor, const GArray *groups,
				  guint number, enum qp_lane_kind kind, struct qp_interval *piece)
{
	const struct qp_lane *lane = qp_group_lane(qp_groups_at(groups, number), kind);
	return qp_series_cut(cursor->cache, lane ? &lane->items : NULL, piece);
}

bool qp_cut_span(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		 struct qp_interval *piece, struct qp_stored_span *span)
{
	for (enum qp_state state = 0; state < QP_STATE_COUNT; state++) {
		const struct qp_item *item =
			qp_cut_lane(cursor, cursor->store->threads, thread->index,
				    (enum qp_lane_kind)state, piece);
		if (item) {
			*span = qp_span_of_item(cursor->store, state, item);
			return true;
		}
	}
	return false;
}

int32_t qp_cut_queue(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		     const struct qp_stored_span *span, struct qp_interval *piece)
{
	const struct qp_item *item =
		qp_cut_lane(cursor, cursor->store->threads, thread->index, QP_LANE_QUEUES, piece);
	bool moved_on = item && item->end_ns <= span->during.end_ns;
	return moved_on ? (int32_t)item->subject - 1 : span->cpu;
}

bool qp_cut_stall(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  struct qp_interval *piece)
{
	return qp_cut_lane(cursor, cursor->store->threads, thread->index, QP_LANE_STALLS, piece);
}

bool qp_cut_delay(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  enum qp_delay_kind kind, struct qp_interval *piece, struct qp_delay *delay)
{
	const struct qp_host_store *store = cursor->store;
	const struct qp_item *item =
		qp_cut_lane(cursor, store->threads, thread->index, QP_LANE_FAULTS + kind, piece);
	if (!item && kind == QP_DELAY_THROTTLE)
		item = qp_cut_lane(cursor, store->threads, thread->index, QP_LANE_DOUBTS, piece);
	if (item)
		*delay = qp_delay_of_item(store, thread, kind, item);
	return item;
}

bool qp_cut_occupant(const struct qp_store_cursor *cursor, int32_t cpu, struct qp_interval *piece,
		     struct qp_occupant *occupant)
{
	const GArray *cpus = cursor->store->cpus;
	const struct qp_item *item = qp_cut_lane(cursor, cpus, (guint)cpu, QP_LANE_CPU, piece);
	if (!item)
		item = qp_cut_lane(cursor, cpus, (guint)cpu, QP_LANE_IDLE, piece);
	if (item)
		*occupant = (struct qp_occupant){ unpack_thread(cursor->store, item->subject),
						  unpack_priority(item->values[0]),
						  unpack_policy(item->values[0]) };
	return item;
}

bool qp_cut_interrupt(const struct qp_store_cursor *cursor, int32_t cpu, struct qp_interval *piece,
		      const char **label)
{
	const struct qp_item *item =
		qp_cut_lane(cursor, cursor->store->cpus, (guint)cpu, QP_LANE_INTERRUPTS, piece);
	if (item)
		*label = cursor->store->names->pdata[item->subject];
	return item;
}
