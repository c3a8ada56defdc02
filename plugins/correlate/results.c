#include "plugins/correlate/results.h"

#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

/* A host that is this far behind has ended, and holds the others back no longer. */
#define MAX_LAG_NS (10 * QP_SECOND)

struct feeder {
	struct qp_results *results;
	const char *host;
	uint64_t progress_ns;
};

struct qp_results {
	GArray *waiting;
	guint next, sorted; /* those between them are in order and may go */
	GPtrArray *feeders;
	uint64_t released_ns; /* the horizon of the last sort */
	uint64_t last_ns;     /* of the last result that went */
};

static void clear_result(gpointer data)
{
	const struct qp_result *result = data;
	if (result->kind == QP_RESULT_CALL)
		g_free((gpointer)result->call.figures.tags);
}

struct qp_results *qp_results_create(void)
{
	struct qp_results *results = g_new0(struct qp_results, 1);
	results->waiting = g_array_new(FALSE, FALSE, sizeof(struct qp_result));
	g_array_set_clear_func(results->waiting, clear_result);
	results->feeders = g_ptr_array_new_with_free_func(g_free);
	return results;
}

void qp_results_destroy(struct qp_results *results)
{
	g_array_unref(results->waiting);
	g_ptr_array_unref(results->feeders);
	g_free(results);
}

static void add(struct feeder *feeder, struct qp_result result)
{
	result.host = feeder->host;
	g_array_append_val(feeder->results->waiting, result);
}

static void on_folded(void *feeder, const struct qp_call *call, uint64_t calls)
{
	struct qp_result result = { call->end_ns, QP_RESULT_CALL, .call = { *call, calls } };
	result.call.figures.tags = qp_tags_copy(call->tags);
	add(feeder, result);
}

static void on_call(void *feeder, const struct qp_call *call)
{
	on_folded(feeder, call, 1);
}

static void on_span(void *feeder, const struct qp_span *span)
{
	struct qp_result result = { span->end_ns, QP_RESULT_STATE, .state = *span };
	result.state.wake = NULL;
	if (qp_thread_is_listed(span->thread))
		add(feeder, result);
}

static void on_migration(void *feeder, const struct qp_migration *migration)
{
	add(feeder,
	    (struct qp_result){ migration->time_ns, QP_RESULT_MIGRATION, .migration = *migration });
}

static void on_progress(void *feeder, uint64_t time_ns)
{
	((struct feeder *)feeder)->progress_ns = time_ns;
}

void qp_results_observe(void *results, struct qp_model *model)
{
	static const struct qp_observer observer = { .on_call = on_call,
						     .on_folded = on_folded,
						     .on_span = on_span,
						     .on_migration = on_migration,
						     .on_progress = on_progress };
	struct feeder *feeder = g_new(struct feeder, 1);
	*feeder = (struct feeder){ results, qp_model_facts(model)->host, 0 };
	g_ptr_array_add(feeder->results->feeders, feeder);
	qp_model_observe(model, &observer, feeder);
}

static uint64_t horizon_of(const struct qp_results *results)
{
	uint64_t latest_ns = 0;
	QP_FOR_EACH(const struct feeder, feeder, results->feeders)
		latest_ns = MAX(latest_ns, feeder->progress_ns);
	uint64_t horizon_ns = latest_ns;
	QP_FOR_EACH(const struct feeder, feeder, results->feeders)
		if (latest_ns - feeder->progress_ns < MAX_LAG_NS)
			horizon_ns = MIN(horizon_ns, feeder->progress_ns);
	return horizon_ns;
}

static int compare_times(gconstpointer left, gconstpointer right)
{
	uint64_t a = ((const struct qp_result *)left)->time_ns;
	uint64_t b = ((const struct qp_result *)right)->time_ns;
	return qp_smaller_first(a, b);
}

static void release(struct qp_results *results, uint64_t horizon_ns)
{
	GArray *waiting = results->waiting;
	g_array_remove_range(waiting, 0, results->next);
	g_array_sort(waiting, compare_times);
	results->next = results->sorted = 0;
	results->released_ns = horizon_ns;
	while (results->sorted < waiting->len &&
	       g_array_index(waiting, struct qp_result, results->sorted).time_ns <= horizon_ns)
		results->sorted++;
}

const struct qp_result *qp_results_next(struct qp_results *results, bool input_ended)
{
	if (results->next == results->sorted) {
		uint64_t horizon_ns = input_ended ? UINT64_MAX : horizon_of(results);
		if (horizon_ns > results->released_ns)
			release(results, horizon_ns);
		if (results->next == results->sorted) {
			results->last_ns = MAX(results->last_ns, results->released_ns);
			return NULL;
		}
	}
	struct qp_result *result =
		&g_array_index(results->waiting, struct qp_result, results->next++);
	/* What came too late keeps its true times in its fields. */
	result->time_ns = results->last_ns = MAX(result->time_ns, results->last_ns);
	return result;
}

uint64_t qp_results_quiet_until(const struct qp_results *results)
{
	return results->last_ns;
}
