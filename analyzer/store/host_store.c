#include "analyzer/store/host_store.h"

#include "analyzer/store/call_list.h"
#include "analyzer/store/call_log.h"
#include "analyzer/store/drawing.h"
#include "analyzer/store/schedule.h"
#include "analyzer/store/stack_lane.h"
#include "common/containers.h"

/* Past the first number of calls, the least length that is kept doubles at each second number. */
#define CALLS_BEFORE_SKIPPING 250000
#define CALLS_BETWEEN_DOUBLINGS 25000
#define FIRST_SKIPPED_NS 1024

const struct qp_group *qp_groups_at(const GArray *groups, guint number)
{
	static const struct qp_group empty;
	return number < groups->len ? &g_array_index(groups, struct qp_group, number) : &empty;
}

struct qp_group *qp_groups_make(GArray *groups, guint number)
{
	return qp_sparse_at(groups, number);
}

const struct qp_lane *qp_group_lane(const struct qp_group *group, enum qp_lane_kind kind)
{
	QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes)
		if (lane->kind == kind)
			return lane;
	return NULL;
}

struct qp_lane *qp_group_add_lane(struct qp_host_store *store, struct qp_group *group,
				  enum qp_lane_kind kind, uint32_t row)
{
	struct qp_lane *lane = g_new(struct qp_lane, 1);
	bool zoomable = store->plan.draws && kind < QP_DRAWN_LANE_KINDS;
	*lane = (struct qp_lane){ store->spill, zoomable, (uint8_t)kind, .row = row };
	/* A thread may have very many rows of calls and counters, which nobody finds by kind. */
	bool is_one_of_many = kind == QP_LANE_CALLS || kind == QP_LANE_COUNTER;
	group->lanes = g_slist_insert(group->lanes, lane, is_one_of_many ? -1 : 0);
	return lane;
}

void qp_group_add_item(struct qp_host_store *store, struct qp_group *group, enum qp_lane_kind kind,
		       struct qp_item item)
{
	struct qp_lane *lane = (struct qp_lane *)qp_group_lane(group, kind);
	qp_lane_add(lane ? lane : qp_group_add_lane(store, group, kind, 0), &item);
}

guint qp_host_store_find_name(const struct qp_host_store *store, const char *name)
{
	return name ? GPOINTER_TO_UINT(g_hash_table_lookup(store->name_numbers, name)) : 0;
}

uint64_t qp_host_store_name_number(struct qp_host_store *store, const char *name)
{
	guint number = qp_host_store_find_name(store, name);
	if (name && !number) {
		number = store->names->len;
		g_ptr_array_add(store->names, (gpointer)name);
		g_hash_table_insert(store->name_numbers, (gpointer)name, GUINT_TO_POINTER(number));
	}
	return number;
}

uint64_t qp_host_store_stack_number(struct qp_host_store *store, const struct qp_stack *stack)
{
	guint number = stack ? stack->index + 1 : 0;
	if (number >= store->stacks->len)
		g_ptr_array_set_size(store->stacks, (gint)number + 1);
	store->stacks->pdata[number] = (gpointer)stack;
	return number;
}

static void count_kept_call(struct qp_host_store *store)
{
	if (++store->kept_calls <= CALLS_BEFORE_SKIPPING || !store->plan.skips_short_calls ||
	    (store->kept_calls - CALLS_BEFORE_SKIPPING - 1) % CALLS_BETWEEN_DOUBLINGS)
		return;
	store->skipped_under_ns = MAX(2 * store->skipped_under_ns, FIRST_SKIPPED_NS);
	qp_model_skip_calls_under(store->model, store->skipped_under_ns);
}

static void on_call(void *data, const struct qp_call *call)
{
	struct qp_host_store *store = data;
	if (call->end_ns - call->begin_ns < store->skipped_under_ns && !call->unannounced)
		return;
	if (store->plan.lists_calls && !call->estimated)
		qp_call_list_add(store->call_list, call, 0);
	if (store->plan.draws)
		qp_drawing_add_call(store, call);
	count_kept_call(store);
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	struct qp_host_store *store = data;
	if (store->plan.lists_calls)
		qp_call_list_add(store->call_list, call, calls);
}

static void destroy_lane(gpointer lane)
{
	qp_lane_clear(lane);
	g_free(lane);
}

static void clear_group(gpointer data)
{
	struct qp_group *group = data;
	qp_drawing_finish_group(group);
	g_free(group->sampler);
	g_slist_free_full(group->lanes, destroy_lane);
}

struct qp_host_store *qp_host_store_create(struct qp_model *model, const struct qp_store_plan *plan)
{
	static const struct qp_observer of_calls = { .on_call = on_call, .on_folded = on_folded };
	struct qp_host_store *store = g_new(struct qp_host_store, 1);
	*store = (struct qp_host_store){
		.model = model,
		.plan = *plan,
		.spill = qp_spill_create(),
		.threads = qp_sparse_create(sizeof(struct qp_group), clear_group),
		.cpus = qp_sparse_create(sizeof(struct qp_group), clear_group),
		.names = g_ptr_array_new(),
		.stacks = g_ptr_array_new(),
		.name_numbers = g_hash_table_new(NULL, NULL),
	};
	g_ptr_array_add(store->names, NULL);
	g_ptr_array_add(store->stacks, NULL);
	if (plan->prepare)
		plan->prepare(NULL, model);
	if (!plan->omits_schedule)
		qp_schedule_observe(store);
	if (plan->windows)
		qp_model_skip_figures(model);
	if (plan->logs)
		store->call_log = qp_call_log_create(store);
	if (plan->exact_changes)
		qp_stack_lanes_observe(store);
	if (plan->lists_calls)
		store->call_list = qp_call_list_create(store);
	if (plan->draws)
		qp_drawing_observe(store);
	if (plan->lists_calls || plan->draws)
		qp_model_observe(model, &of_calls, store);
	return store;
}

void qp_host_store_destroy(struct qp_host_store *store)
{
	g_clear_pointer(&store->call_list, qp_call_list_destroy);
	g_clear_pointer(&store->call_log, qp_call_log_destroy);
	g_hash_table_destroy(store->name_numbers);
	g_ptr_array_unref(store->stacks);
	g_ptr_array_unref(store->names);
	g_array_unref(store->cpus);
	g_array_unref(store->threads);
	qp_spill_destroy(store->spill);
	g_free(store);
}

static void finish_groups(struct qp_host_store *store, GArray *groups)
{
	QP_FOR_EACH_VALUE(struct qp_group, group, groups) {
		qp_stack_lane_finish(store, group);
		qp_drawing_finish_group(group);
		QP_FOR_EACH_LISTED(struct qp_lane, lane, group->lanes)
			qp_lane_finish(lane);
	}
}

bool qp_host_store_finish(struct qp_host_store *store, GError **error)
{
	if (store->call_list)
		qp_call_list_finish(store->call_list);
	finish_groups(store, store->threads);
	finish_groups(store, store->cpus);
	return qp_spill_check(store->spill, error);
}
