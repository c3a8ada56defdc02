#include "analyzer/store/drawing.h"

#include <string.h>

#include "common/containers.h"
#include "common/loops.h"

#define ESTIMATED 2
/* Stands for the fiber of the calls that have a side row. */
#define ASIDE (QP_UNKNOWN_FIBER - 1)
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

void qp_drawing_finish_group(struct qp_group *group)
{
	uint32_t row = 0;
	QP_FOR_EACH_LISTED(struct flame, flame, group->flames)
		QP_FOR_EACH(struct qp_lane, lane, flame->lanes)
			lane->row = row++;
	g_clear_slist(&group->flames, destroy_flame);
	g_clear_pointer(&group->counters, g_hash_table_destroy);
}

static struct flame *flame_of(struct qp_group *group, uint64_t fiber)
{
	QP_FOR_EACH_LISTED(struct flame, flame, group->flames)
		if (flame->fiber == fiber)
			return flame;
	if (group->call_rows == QP_MAX_CALL_ROWS)
		return NULL;
	struct flame *flame = g_new(struct flame, 1);
	*flame = (struct flame){ .fiber = fiber, .lanes = g_ptr_array_new() };
	group->flames = g_slist_insert(group->flames, flame, fiber ? -1 : 0);
	return flame;
}

static struct qp_lane *add_row(struct qp_host_store *store, struct qp_group *group)
{
	group->call_rows++;
	return qp_group_add_lane(store, group, QP_LANE_CALLS, 0);
}

static struct qp_lane *lane_of_call(struct qp_host_store *store, const struct qp_call *call)
{
	struct qp_group *group = qp_groups_make(store->threads, call->thread->index);
	struct flame *flame = flame_of(group, call->side_row ? ASIDE : call->fiber);
	if (!flame)
		return NULL;
	if (call->unannounced && flame->base) {
		flame->base--;
	} else if (call->unannounced && group->call_rows < QP_MAX_CALL_ROWS) {
		flame->raised += flame->lanes->len > 0;
		g_ptr_array_insert(flame->lanes, 0, add_row(store, group));
	}
	guint number = call->side_row ? call->side_row - 1 : flame->base + call->depth;
	while (number >= flame->lanes->len && group->call_rows < QP_MAX_CALL_ROWS)
		g_ptr_array_add(flame->lanes, add_row(store, group));
	return number < flame->lanes->len ? flame->lanes->pdata[number] : NULL;
}

void qp_drawing_add_call(struct qp_host_store *store, const struct qp_call *call)
{
	struct qp_lane *lane = lane_of_call(store, call);
	if (!lane) {
		store->too_deep = true;
		return;
	}
	/* The values that are mostly zero come last, where zeroes take no room. */
	const uint64_t *total = call->total.ns;
	const uint64_t *self = call->self.ns;
	struct qp_item item = { call->begin_ns, call->end_ns, call->function->index,
				.value_count = QP_CALL_WHOLENESS + 1,
				.values = { total[QP_RUNNING], self[QP_RUNNING], total[QP_UNKNOWN],
					    self[QP_UNKNOWN], total[QP_READY], self[QP_READY],
					    total[QP_BLOCKED], self[QP_BLOCKED], call->migrations,
					    call->estimated ? ESTIMATED : !call->complete } };
	qp_lane_add(lane, &item);
}

static void on_span(void *data, const struct qp_span *span)
{
	struct qp_host_store *store = data;
	if (span->state == QP_BLOCKED && span->cause.waker)
		qp_group_add_item(store, qp_groups_make(store->threads, span->thread->index),
				  QP_LANE_WAKES,
				  (struct qp_item){ span->end_ns, span->end_ns,
						    .subject = span->cause.waker->index + 1 });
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

static struct qp_lane *counter_lane(struct qp_host_store *store, struct qp_group *group,
				    uint32_t name)
{
	if (!group->counters)
		group->counters = g_hash_table_new(NULL, NULL);
	struct qp_lane *lane = g_hash_table_lookup(group->counters, GUINT_TO_POINTER(name));
	if (!lane) {
		lane = qp_group_add_lane(store, group, QP_LANE_COUNTER, name);
		g_hash_table_insert(group->counters, GUINT_TO_POINTER(name), lane);
	}
	return lane;
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	struct qp_host_store *store = data;
	struct qp_group *group = qp_groups_make(store->threads, mark->thread->index);
	uint32_t name = (uint32_t)qp_host_store_name_number(store, mark->label->name);
	struct qp_item item = { mark->time_ns, mark->time_ns, .subject = name };
	if (mark->is_counter) {
		item.subject = counter_subject(mark->value);
		qp_lane_add(counter_lane(store, group, name), &item);
	} else {
		qp_group_add_item(store, group, QP_LANE_MARKS, item);
	}
}

static void on_loss(void *data, const struct qp_loss *loss)
{
	struct qp_host_store *store = data;
	struct qp_item item = { .begin_ns = loss->begin_ns, .end_ns = loss->end_ns };
	if (loss->thread) {
		struct qp_group *group = qp_groups_make(store->threads, loss->thread->index);
		qp_group_add_item(store, group, QP_LANE_LOST, item);
		QP_FOR_EACH_LISTED(struct flame, flame, group->flames)
			flame->base = flame->raised;
		return;
	}
	for (guint cpu = 0; cpu < qp_model_facts(store->model)->cpu_count; cpu++)
		if (loss->cpu == QP_NO_CPU || loss->cpu == (int32_t)cpu)
			qp_group_add_item(store, qp_groups_make(store->cpus, cpu), QP_LANE_LOST,
					  item);
}

void qp_drawing_observe(struct qp_host_store *store)
{
	static const struct qp_observer observer = {
		.on_span = on_span,
		.on_mark = on_mark,
		.on_loss = on_loss,
	};
	qp_model_observe(store->model, &observer, store);
}
