#include "analyzer/store/stack_lane.h"

enum stack_value {
	HOOKS,
	SAMPLED,
	INACTIVE,
	FIBER,
	ESTIMATED,
	STACK_VALUES
};

struct qp_stack_sampler {
	/* The latest stretch. It grows while the stack stays the same. */
	struct qp_stored_stack open;
	uint64_t hooks_ps; /* the thread's, as far as they are in stretches */
	/* Each change that is kept puts this one period later. It may run ahead of time so far. */
	uint64_t paid_until_ns;
	uint64_t wait_end_ns;
	uint64_t ignoring_until_ns; /* changes up to here were not asked for */
	uint64_t least_exact_ns;    /* a shorter rest of a stretch past that joins the sample */
};

static void close_stretch(struct qp_host_store *store, struct qp_group *group)
{
	const struct qp_stored_stack *open = &group->sampler->open;
	if (qp_interval_is_empty(open->during))
		return;
	struct qp_item item = { open->during.begin_ns, open->during.end_ns,
				qp_host_store_stack_number(store, open->stack),
				.value_count = STACK_VALUES };
	item.values[HOOKS] = MIN(open->hooks_ns, open->active_ns);
	item.values[SAMPLED] = open->is_sampled;
	item.values[INACTIVE] = qp_interval_length(open->during) - open->active_ns;
	item.values[FIBER] = open->fiber;
	item.values[ESTIMATED] = open->is_estimated;
	qp_group_add_item(store, group, QP_LANE_STACKS, item);
}

void qp_stack_lane_finish(struct qp_host_store *store, struct qp_group *group)
{
	if (group->sampler)
		close_stretch(store, group);
	g_clear_pointer(&group->sampler, g_free);
}

static struct qp_group *group_of(struct qp_host_store *store, const struct qp_thread *thread)
{
	struct qp_group *group = qp_groups_make(store->threads, thread->index);
	if (!group->sampler) {
		group->sampler = g_new0(struct qp_stack_sampler, 1);
		uint64_t begin_ns = MAX(thread->begin_ns, qp_model_facts(store->model)->begin_ns);
		group->sampler->open.during = (struct qp_interval){ begin_ns, begin_ns };
		group->sampler->hooks_ps = UINT64_MAX;
	}
	return group;
}

static uint32_t depth_of(const struct qp_stack *stack)
{
	return stack ? stack->depth : 0;
}

/* The model counts a call's cost at its entry, but half of it is spent at its exit. */
static uint64_t take_hook_cost(struct qp_host_store *store, struct qp_stack_sampler *sampler,
			       const struct qp_thread *thread, const struct qp_stored_stack *next)
{
	bool is_first = sampler->hooks_ps == UINT64_MAX;
	int64_t cost_ps = is_first ? 0 : (int64_t)(thread->hooks_ps - sampler->hooks_ps);
	sampler->hooks_ps = thread->hooks_ps;
	if (!is_first && next->fiber == sampler->open.fiber && !next->is_estimated)
		cost_ps += ((int64_t)depth_of(sampler->open.stack) - depth_of(next->stack)) *
			   (int64_t)(qp_model_facts(store->model)->costs.call_ps / 2);
	return (uint64_t)(MAX(cost_ps, 0) + 500) / 1000;
}

/* An unseen switch is learnt of late, when the stack that was left may have been extended. */
static void cut_back(struct qp_stored_stack *open, uint64_t end_ns)
{
	open->during.end_ns = CLAMP(end_ns, open->during.begin_ns, open->during.end_ns);
	open->active_ns = MIN(open->active_ns, qp_interval_length(open->during));
}

/* Goes on from the latest stretch to the end of `next`. */
static void extend(struct qp_host_store *store, const struct qp_thread *thread,
		   struct qp_stored_stack next, bool is_active)
{
	struct qp_group *group = group_of(store, thread);
	struct qp_stored_stack *open = &group->sampler->open;
	if (next.fiber == QP_UNKNOWN_FIBER && open->fiber != QP_UNKNOWN_FIBER)
		cut_back(open, thread->unseen_switch_ns);
	next.during.begin_ns = open->during.end_ns;
	if (qp_interval_is_empty(next.during))
		return;
	next.hooks_ns = take_hook_cost(store, group->sampler, thread, &next);
	next.active_ns = is_active ? qp_interval_length(next.during) : 0;
	/* Two samples of one stack stay apart, as the hooks' share may differ between them. */
	if (next.stack != open->stack || next.fiber != open->fiber || next.is_sampled ||
	    open->is_sampled || next.is_estimated != open->is_estimated) {
		close_stretch(store, group);
		*open = next;
		return;
	}
	open->during.end_ns = next.during.end_ns;
	open->hooks_ns += next.hooks_ns;
	open->active_ns += next.active_ns;
}

static void extend_active(struct qp_host_store *store, const struct qp_thread *thread,
			  struct qp_stored_stack next)
{
	const struct qp_stack_sampler *sampler = group_of(store, thread)->sampler;
	next.is_sampled = sampler->ignoring_until_ns > sampler->open.during.end_ns;
	if (next.is_sampled &&
	    next.during.end_ns - sampler->least_exact_ns > sampler->ignoring_until_ns) {
		struct qp_stored_stack ignored = next;
		ignored.during.end_ns = sampler->ignoring_until_ns;
		extend(store, thread, ignored, true);
		next.is_sampled = false;
	}
	extend(store, thread, next, true);
}

/* The first time from this one on that lies in a window. */
static uint64_t next_watched(const GArray *windows, uint64_t time_ns)
{
	if (!windows)
		return time_ns;
	guint low = 0;
	for (guint high = windows->len; low < high;) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(windows, struct qp_interval, middle).end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low < windows->len
		       ? MAX(time_ns, g_array_index(windows, struct qp_interval, low).begin_ns)
		       : UINT64_MAX;
}

static uint64_t on_stack_snapshot(void *data, const struct qp_stack_snapshot *change)
{
	struct qp_host_store *store = data;
	uint64_t now_ns = change->until_ns;
	store->stack_changes++;
	extend_active(
		store, change->thread,
		(struct qp_stored_stack){ change->stack, change->fiber, .during.end_ns = now_ns });
	struct qp_stack_sampler *sampler = group_of(store, change->thread)->sampler;
	uint64_t watched_ns = next_watched(store->plan.windows, now_ns);
	if (watched_ns > now_ns) {
		sampler->least_exact_ns = 0;
		return sampler->ignoring_until_ns = watched_ns;
	}
	uint64_t period_ns = store->plan.sampling_ns;
	sampler->paid_until_ns = MAX(sampler->paid_until_ns, now_ns) + period_ns;
	if (sampler->paid_until_ns - now_ns <= store->plan.exact_changes * period_ns)
		return now_ns;
	sampler->least_exact_ns = period_ns;
	sampler->ignoring_until_ns = now_ns + period_ns;
	return sampler->ignoring_until_ns;
}

static void on_span(void *store, const struct qp_span *span)
{
	const struct qp_thread *thread = span->thread;
	if (!thread->has_calls && !thread->sampled)
		return;
	struct qp_stored_stack next = { qp_thread_stack(thread), qp_thread_fiber(thread),
					.is_estimated = qp_thread_stack_is_estimated(thread),
					.during.end_ns = span->end_ns };
	if (span->state == QP_READY || span->state == QP_BLOCKED) {
		extend(store, thread, next, false);
		group_of(store, thread)->sampler->wait_end_ns = span->end_ns;
	} else {
		extend_active(store, thread, next);
	}
}

/* Excluded and folded calls are counted after the stretch in which they were made. */
static void add_late_cost(struct qp_host_store *store, const struct qp_thread *thread,
			  uint64_t time_ns)
{
	struct qp_stack_sampler *sampler = group_of(store, thread)->sampler;
	if (time_ns <= sampler->open.during.end_ns)
		sampler->open.hooks_ns += take_hook_cost(store, sampler, thread, &sampler->open);
}

static void on_overhead(void *store, const struct qp_overhead *overhead)
{
	struct qp_stack_sampler *sampler = group_of(store, overhead->thread)->sampler;
	struct qp_stored_stack *open = &sampler->open;
	uint64_t active_since_ns =
		CLAMP(sampler->wait_end_ns, overhead->begin_ns, overhead->end_ns);
	if (!overhead->is_stall)
		add_late_cost(store, overhead->thread, overhead->end_ns);
	else if (overhead->end_ns <= open->during.end_ns)
		open->active_ns -= MIN(open->active_ns, overhead->end_ns - active_since_ns);
}

static void on_folded(void *store, const struct qp_call *call, uint64_t calls G_GNUC_UNUSED)
{
	add_late_cost(store, call->thread, call->end_ns);
}

void qp_stack_lanes_observe(struct qp_host_store *store)
{
	static const struct qp_observer observer = {
		.on_stack_snapshot = on_stack_snapshot,
		.on_span = on_span,
		.on_overhead = on_overhead,
		.on_folded = on_folded,
	};
	qp_model_observe(store->model, &observer, store);
}

bool qp_cut_stack(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  struct qp_interval *piece, struct qp_stored_stack *stack)
{
	const struct qp_item *item =
		qp_cut_lane(cursor, cursor->store->threads, thread->index, QP_LANE_STACKS, piece);
	if (item)
		*stack = (struct qp_stored_stack){
			.stack = cursor->store->stacks->pdata[item->subject],
			.fiber = item->values[FIBER],
			.is_sampled = item->values[SAMPLED],
			.is_estimated = item->values[ESTIMATED],
			.hooks_ns = item->values[HOOKS],
			.active_ns = item->end_ns - item->begin_ns - item->values[INACTIVE],
			.during = { item->begin_ns, item->end_ns },
		};
	return item;
}
