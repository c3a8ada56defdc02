/* Puts what the model tells into lanes. */
#include <string.h>

#include "analyzer/model/observer.h"
#include "analyzer/viewer/index/index.h"
#include "common/loops.h"

#define FIRST_SKIPPED_NS 1024
#define CALLS_BETWEEN_DOUBLINGS 25000
#define ESTIMATED 2
#define SIGN_BIT (UINT64_C(1) << 63)

/*
 * The calls of one stack, a lane for each depth. A call whose entry was not recorded covers all
 * earlier ones, so it gets a new lane above them.
 */
struct flame {
	uint64_t fiber;
	GPtrArray *lanes;
	guint raised; /* how many were added above */
	guint base;   /* the lane of depth 0 */
};

static void destroy_flame(gpointer data)
{
	g_ptr_array_unref(((struct flame *)data)->lanes);
	g_free(data);
}

static void destroy_lane(gpointer data)
{
	qp_track_clear(&((struct qp_lane *)data)->track);
	g_free(data);
}

struct qp_group *qp_host_group(struct qp_host_index *host, GPtrArray *groups, guint number)
{
	while (G_UNLIKELY(groups->len <= number)) {
		struct qp_group *group = g_new0(struct qp_group, 1);
		group->host = host;
		group->lanes = g_ptr_array_new_with_free_func(destroy_lane);
		group->flames = g_ptr_array_new_with_free_func(destroy_flame);
		g_ptr_array_add(groups, group);
	}
	return groups->pdata[number];
}

void qp_group_destroy(struct qp_group *group)
{
	g_clear_pointer(&group->counters, g_hash_table_destroy);
	g_ptr_array_unref(group->flames);
	g_ptr_array_unref(group->lanes);
	g_free(group);
}

void qp_group_finish(struct qp_group *group)
{
	uint32_t row = 0;
	QP_FOR_EACH(struct flame, flame, group->flames)
		QP_FOR_EACH(struct qp_lane, lane, flame->lanes)
			lane->row = row++;
	QP_FOR_EACH(struct qp_lane, lane, group->lanes)
		qp_track_finish(&lane->track);
}

static struct qp_lane *add_lane(struct qp_group *group, enum qp_lane_kind kind, uint32_t row)
{
	struct qp_lane *lane = g_new(struct qp_lane, 1);
	*lane = (struct qp_lane){ { .store = group->host->index->store }, kind, row };
	g_ptr_array_add(group->lanes, lane);
	group->call_rows += kind == QP_LANE_CALLS;
	return lane;
}

static void add_item(struct qp_group *group, enum qp_lane_kind kind, struct qp_item item)
{
	if (!group->by_kind[kind])
		group->by_kind[kind] = add_lane(group, kind, 0);
	qp_track_add(&group->by_kind[kind]->track, &item);
}

static struct qp_group *thread_group(struct qp_host_index *host, const struct qp_thread *thread)
{
	return qp_host_group(host, host->threads, thread->index);
}

static struct qp_group *cpu_group(struct qp_host_index *host, int32_t cpu)
{
	return qp_host_group(host, host->cpus, (guint)cpu);
}

/* Name 0 is the empty one. */
static uint32_t name_number(struct qp_index *index, const char *name)
{
	if (!name)
		return 0;
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(index->name_numbers, name));
	if (!number) {
		number = index->names->len;
		g_ptr_array_add(index->names, g_strdup(name));
		g_hash_table_insert(index->name_numbers, index->names->pdata[number],
				    GUINT_TO_POINTER(number));
	}
	return number;
}

static struct flame *flame_of(struct qp_group *group, uint64_t fiber)
{
	QP_FOR_EACH(struct flame, flame, group->flames)
		if (flame->fiber == fiber)
			return flame;
	if (group->call_rows == QP_MAX_CALL_ROWS)
		return NULL;
	struct flame *flame = g_new(struct flame, 1);
	*flame = (struct flame){ .fiber = fiber, .lanes = g_ptr_array_new() };
	g_ptr_array_insert(group->flames, fiber ? -1 : 0, flame);
	return flame;
}

static struct qp_lane *lane_of_call(struct qp_group *group, const struct qp_call *call)
{
	struct flame *flame = flame_of(group, call->fiber);
	if (!flame)
		return NULL;
	if (call->unannounced && flame->base) {
		flame->base--;
	} else if (call->unannounced && group->call_rows < QP_MAX_CALL_ROWS) {
		flame->raised += flame->lanes->len > 0;
		g_ptr_array_insert(flame->lanes, 0, add_lane(group, QP_LANE_CALLS, 0));
	}
	guint number = flame->base + call->depth;
	while (number >= flame->lanes->len && group->call_rows < QP_MAX_CALL_ROWS)
		g_ptr_array_add(flame->lanes, add_lane(group, QP_LANE_CALLS, 0));
	return number < flame->lanes->len ? flame->lanes->pdata[number] : NULL;
}

static void skip_more(struct qp_index *index)
{
	index->skipped_under_ns = MAX(2 * index->skipped_under_ns, FIRST_SKIPPED_NS);
	index->calls_before_skipping += CALLS_BETWEEN_DOUBLINGS;
	QP_FOR_EACH(struct qp_host_index, host, index->hosts)
		qp_model_skip_calls_under(host->model, index->skipped_under_ns);
}

static void on_call(void *data, const struct qp_call *call)
{
	struct qp_host_index *host = data;
	struct qp_index *index = host->index;
	if (call->end_ns - call->begin_ns < index->skipped_under_ns)
		return;
	struct qp_lane *lane = lane_of_call(thread_group(host, call->thread), call);
	if (!lane) {
		index->too_deep = true;
		return;
	}
	/* The values that are mostly zero come last, where zeroes take no room. */
	const uint64_t *total = call->total.ns;
	const uint64_t *self = call->self.ns;
	struct qp_item item = { call->begin_ns, call->end_ns, call->function->index,
				.value_count = QP_ITEM_VALUES,
				.values = { total[QP_RUNNING], self[QP_RUNNING], total[QP_UNKNOWN],
					    self[QP_UNKNOWN], total[QP_READY], self[QP_READY],
					    total[QP_BLOCKED], self[QP_BLOCKED], call->migrations,
					    call->estimated ? ESTIMATED : !call->complete } };
	qp_track_add(&lane->track, &item);
	if (++index->calls > index->calls_before_skipping && index->hurried)
		skip_more(index);
}

static const char *describe_waker(const struct qp_wake *wake)
{
	static const char *const contexts[] = { [QP_CONTEXT_IRQ] = "an interrupt",
						[QP_CONTEXT_SOFTIRQ] = "a soft interrupt",
						[QP_CONTEXT_TIMER] = "a timer",
						[QP_CONTEXT_IPI] = "another CPU" };
	return wake ? contexts[wake->context] : NULL;
}

static void on_span(void *data, const struct qp_span *span)
{
	struct qp_host_index *host = data;
	struct qp_group *group = thread_group(host, span->thread);
	const struct qp_wake *wake = span->state == QP_BLOCKED ? span->wake : NULL;
	add_item(group, (enum qp_lane_kind)span->state,
		 (struct qp_item){ span->begin_ns, span->end_ns, (uint64_t)(span->cpu + 1),
				   .value_count = 2,
				   .values = { name_number(host->index, span->syscall),
					       name_number(host->index, describe_waker(wake)) } });
	if (wake && wake->waker)
		add_item(group, QP_LANE_WAKES,
			 (struct qp_item){ span->end_ns, span->end_ns,
					   .subject = wake->waker->index + 1 });
}

static void on_cpu_span(void *host, const struct qp_cpu_span *span)
{
	if (span->thread)
		add_item(cpu_group(host, span->cpu), QP_LANE_CPU,
			 (struct qp_item){ span->begin_ns, span->end_ns,
					   .subject = span->thread->index + 1 });
}

static void on_interrupt(void *data, const struct qp_interrupt *interrupt)
{
	struct qp_host_index *host = data;
	const char *name = interrupt->context == QP_CONTEXT_TIMER ? "timer" : interrupt->name;
	if (!interrupt->nested)
		add_item(cpu_group(host, interrupt->cpu), QP_LANE_INTERRUPTS,
			 (struct qp_item){ interrupt->begin_ns, interrupt->end_ns,
					   .subject = name_number(host->index, name) });
}

static void on_migration(void *data, const struct qp_migration *migration)
{
	struct qp_host_index *host = data;
	add_item(thread_group(host, migration->thread), QP_LANE_MIGRATIONS,
		 (struct qp_item){
			 migration->time_ns, migration->time_ns,
			 (uint64_t)migration->from_cpu * QP_MAX_CPUS + migration->to_cpu,
			 .value_count = 2,
			 .values = { migration->ready_ns,
				     name_number(host->index,
						 qp_migration_cause_name(migration->cause)) } });
}

static uint64_t counter_subject(double value)
{
	uint64_t bits;
	memcpy(&bits, &value, sizeof(bits));
	return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

double qp_counter_value(uint64_t subject)
{
	uint64_t bits = subject & SIGN_BIT ? subject & ~SIGN_BIT : ~subject;
	double value;
	memcpy(&value, &bits, sizeof(value));
	return value;
}

static struct qp_lane *counter_lane(struct qp_group *group, uint32_t name)
{
	if (!group->counters)
		group->counters = g_hash_table_new(NULL, NULL);
	struct qp_lane *lane = g_hash_table_lookup(group->counters, GUINT_TO_POINTER(name));
	if (!lane) {
		lane = add_lane(group, QP_LANE_COUNTER, name);
		g_hash_table_insert(group->counters, GUINT_TO_POINTER(name), lane);
	}
	return lane;
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	struct qp_host_index *host = data;
	struct qp_group *group = thread_group(host, mark->thread);
	uint32_t name = name_number(host->index, mark->label->name);
	struct qp_item item = { mark->time_ns, mark->time_ns, .subject = name };
	if (mark->is_counter) {
		item.subject = counter_subject(mark->value);
		qp_track_add(&counter_lane(group, name)->track, &item);
	} else {
		add_item(group, QP_LANE_MARKS, item);
	}
}

static void on_loss(void *data, const struct qp_loss *loss)
{
	struct qp_host_index *host = data;
	struct qp_item item = { .begin_ns = loss->begin_ns, .end_ns = loss->end_ns };
	if (loss->thread) {
		struct qp_group *group = thread_group(host, loss->thread);
		add_item(group, QP_LANE_LOST, item);
		QP_FOR_EACH(struct flame, flame, group->flames)
			flame->base = flame->raised;
		return;
	}
	for (int32_t cpu = 0; cpu < (int32_t)qp_model_facts(host->model)->cpu_count; cpu++)
		if (loss->cpu == QP_NO_CPU || loss->cpu == cpu)
			add_item(cpu_group(host, cpu), QP_LANE_LOST, item);
}

void qp_index_observe(struct qp_host_index *host)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_migration = on_migration,
		.on_mark = on_mark,
		.on_span = on_span,
		.on_cpu_span = on_cpu_span,
		.on_interrupt = on_interrupt,
		.on_loss = on_loss,
	};
	qp_model_observe(host->model, &observer, host);
}
