#include "analyzer/store/call_list.h"

#include "common/containers.h"
#include "common/loops.h"

/* A count looks at every function and thread, so this much must have happened for each. */
#define LOOKS_PER_CHANGE 4
#define LEAST_CHANGES 16
#define TAGS_SIZE_BITS 16

enum call_value {
	THREAD,
	BEGIN,
	INCOMPLETE,
	TIMES,
	MIGRATIONS = TIMES + QP_STATE_COUNT,
	TAGS, /* their offset in the spill, and their size */
	FIBER,
	FOLDED,
	CALL_VALUES
};

struct function_counts {
	struct qp_series *series; /* an item for each count that differs from the one before */
	uint64_t begun, max_ns;   /* at the latest count */
	uint64_t open;            /* while a count is made */
	uint64_t listed, unlisted;
	bool has_folded;
};

/* A call whose entry was not recorded shows only at its exit, long after it began. */
struct late_call {
	const struct qp_function *function;
	struct qp_interval during;
};

struct qp_call_list {
	struct qp_host_store *store;
	/* Threads report their calls in no common order, so these items have no times. */
	struct qp_series calls;
	GArray *functions, *late_calls;
	uint64_t counted_ns, changes_when_counted;
};

static struct function_counts *counts_of(const struct qp_call_list *list,
					 const struct qp_function *function)
{
	return qp_sparse_at(list->functions, function->index);
}

void qp_call_list_add(struct qp_call_list *list, const struct qp_call *call, uint64_t folded)
{
	struct function_counts *counts = counts_of(list, call->function);
	struct qp_interval unlisted = list->store->plan.unlisted;
	if (call->end_ns < unlisted.end_ns && call->begin_ns > unlisted.begin_ns && !folded) {
		counts->unlisted++;
		return;
	}
	counts->has_folded |= folded > 0;
	counts->listed += MAX(folded, 1);
	if (call->unannounced && call->begin_ns <= list->counted_ns) {
		struct late_call late = { call->function, { call->begin_ns, call->end_ns } };
		g_array_append_val(list->late_calls, late);
	}
	struct qp_item item = { .subject = call->function->index, .value_count = CALL_VALUES };
	item.values[THREAD] = call->thread->index;
	item.values[BEGIN] = call->begin_ns - qp_model_facts(list->store->model)->first_ns;
	item.values[INCOMPLETE] = !call->complete;
	for (int state = 0; !folded && state < QP_STATE_COUNT; state++)
		item.values[TIMES + state] = call->total.ns[state];
	item.values[MIGRATIONS] = call->migrations;
	size_t tags_size = qp_tags_size(call->tags);
	if (tags_size)
		item.values[TAGS] = qp_spill_append(list->store->spill, call->tags, tags_size)
					    << TAGS_SIZE_BITS |
				    tags_size;
	item.values[FIBER] = call->fiber;
	item.values[FOLDED] = folded;
	qp_series_append(&list->calls, list->store->spill, &item);
}

static void count_open_call(void *list, const struct qp_call *call)
{
	counts_of(list, call->function)->open += !call->estimated;
}

static void count_function(struct qp_call_list *list, const struct qp_function *function,
			   uint64_t time_ns)
{
	const struct qp_figures *figures = &function->figures;
	struct function_counts *counts = counts_of(list, function);
	uint64_t begun = figures->durations.count + figures->incomplete + counts->open;
	counts->open = 0;
	if (begun == counts->begun && figures->durations.max_ns == counts->max_ns)
		return;
	counts->begun = begun;
	counts->max_ns = figures->durations.max_ns;
	if (!counts->series)
		counts->series = g_new0(struct qp_series, 1);
	struct qp_item item = { list->counted_ns, time_ns, begun, .value_count = 1,
				.values = { counts->max_ns } };
	qp_series_append(counts->series, list->store->spill, &item);
}

static void count_all(struct qp_call_list *list, uint64_t time_ns)
{
	struct qp_model *model = list->store->model;
	qp_model_visit_open_calls(model, count_open_call, list);
	QP_FOR_EACH(const struct qp_function, function, qp_functions_all(qp_model_functions(model)))
		count_function(list, function, time_ns);
	list->counted_ns = time_ns;
	list->changes_when_counted = list->store->stack_changes;
}

static void on_progress(void *data, uint64_t time_ns)
{
	struct qp_call_list *list = data;
	guint looks = list->functions->len + list->store->threads->len;
	if (list->store->stack_changes - list->changes_when_counted >=
	    MAX(LEAST_CHANGES, looks / LOOKS_PER_CHANGE))
		count_all(list, time_ns);
}

void qp_call_list_finish(struct qp_call_list *list)
{
	count_all(list, MAX(qp_model_facts(list->store->model)->end_ns, list->counted_ns + 1));
}

static void clear_counts(gpointer data)
{
	struct function_counts *counts = data;
	if (counts->series)
		qp_series_clear(counts->series);
	g_free(counts->series);
}

struct qp_call_list *qp_call_list_create(struct qp_host_store *store)
{
	static const struct qp_observer observer = { .on_progress = on_progress };
	struct qp_call_list *list = g_new(struct qp_call_list, 1);
	*list = (struct qp_call_list){
		.store = store,
		.functions = qp_sparse_create(sizeof(struct function_counts), clear_counts),
		.late_calls = g_array_new(FALSE, FALSE, sizeof(struct late_call)),
	};
	/* A store that skips no call needs no counts. */
	if (store->plan.skips_short_calls)
		qp_model_observe(store->model, &observer, list);
	return list;
}

void qp_call_list_destroy(struct qp_call_list *list)
{
	qp_series_clear(&list->calls);
	g_array_unref(list->functions);
	g_array_unref(list->late_calls);
	g_free(list);
}

void qp_host_store_visit_calls(const struct qp_host_store *store,
			       const struct qp_function *function, qp_visit_call *visit, void *data)
{
	struct qp_series_reader reader;
	qp_series_seek(&reader, &store->call_list->calls, store->spill, 0, UINT64_MAX,
		       qp_subject_bit(function->index));
	while (qp_series_next(&reader)) {
		const uint64_t *values = reader.item.values;
		if (reader.item.subject != function->index)
			continue;
		struct qp_stored_call call = {
			.thread = qp_model_threads(store->model)->pdata[values[THREAD]],
			.fiber = values[FIBER],
			.during.begin_ns = qp_model_facts(store->model)->first_ns + values[BEGIN],
			.migrations = values[MIGRATIONS],
			.complete = !values[INCOMPLETE],
			.folded = values[FOLDED],
			.tags_place = values[TAGS],
		};
		for (int state = 0; state < QP_STATE_COUNT; state++)
			call.times.ns[state] = values[TIMES + state];
		call.during.end_ns = call.during.begin_ns + qp_times_wall(&call.times);
		visit(data, &call);
	}
}

struct qp_tags *qp_host_store_read_tags(const struct qp_host_store *store,
					const struct qp_stored_call *call)
{
	size_t size = call->tags_place % (1 << TAGS_SIZE_BITS);
	g_autofree struct qp_tags *tags = g_malloc(size);
	return size && qp_spill_read(store->spill, call->tags_place >> TAGS_SIZE_BITS, tags, size)
		       ? g_steal_pointer(&tags)
		       : NULL;
}

bool qp_host_store_has_every_call(const struct qp_host_store *store,
				  const struct qp_function *function)
{
	const struct function_counts *counts = counts_of(store->call_list, function);
	return !store->skipped_under_ns || counts->listed >= counts->begun;
}

uint64_t qp_host_store_count_unlisted(const struct qp_host_store *store,
				      const struct qp_function *function)
{
	return counts_of(store->call_list, function)->unlisted;
}

bool qp_host_store_has_folded_calls(const struct qp_host_store *store,
				    const struct qp_function *function)
{
	return counts_of(store->call_list, function)->has_folded;
}

/* Those that had begun by this time, but that the count made then could not see. */
static uint64_t count_late_calls(const struct qp_call_list *list,
				 const struct qp_function *function, uint64_t time_ns)
{
	uint64_t count = 0;
	QP_FOR_EACH_VALUE(const struct late_call, late, list->late_calls)
		count += late->function == function && late->during.begin_ns <= time_ns &&
			 time_ns < late->during.end_ns;
	return count;
}

GArray *qp_host_store_count_calls(const struct qp_host_store *store,
				  const struct qp_function *function)
{
	const struct qp_call_list *list = store->call_list;
	const struct qp_series *series = counts_of(list, function)->series;
	GArray *counts = g_array_new(FALSE, FALSE, sizeof(struct qp_call_count));
	if (!series)
		return counts;
	struct qp_series_reader reader;
	qp_series_seek(&reader, series, store->spill, 0, UINT64_MAX, UINT64_MAX);
	for (uint64_t earlier = 0; qp_series_next(&reader);) {
		const struct qp_item *item = &reader.item;
		uint64_t begun = item->subject + count_late_calls(list, function, item->end_ns);
		struct qp_call_count count = { { item->begin_ns, item->end_ns },
					       earlier,
					       begun - MIN(begun, earlier),
					       item->values[0] };
		/* A late call may have begun before any that was seen. */
		if (!counts->len && count_late_calls(list, function, item->begin_ns))
			count.during.begin_ns = 0;
		g_array_append_val(counts, count);
		earlier += count.calls;
	}
	return counts;
}
