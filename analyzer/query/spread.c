#include "analyzer/query/spread.h"

#include "common/containers.h"
#include "common/loops.h"

struct host_spreads {
	const struct qp_diff_metric *metric;
	struct qp_model *model;
	GArray *by_function; /* of struct qp_spread */
};

struct qp_spreads {
	const struct qp_diff_metric *metric;
	GPtrArray *hosts;
};

static void join_slices(struct qp_spread *spread)
{
	for (size_t i = 0; i < QP_SLICES / 2; i++) {
		struct qp_slice joined = spread->slices[2 * i];
		struct qp_slice *next = &spread->slices[2 * i + 1];
		joined.calls += next->calls;
		joined.sum_ns += next->sum_ns;
		qp_durations_merge(&joined.durations, &next->durations);
		qp_durations_clear(&next->durations);
		spread->slices[2 * i] = *next = (struct qp_slice){ 0 };
		spread->slices[i] = joined;
	}
	spread->full_slices = QP_SLICES / 2;
	spread->slice_calls *= 2;
}

/* Several calls at once stand at their mean. */
static void add(const struct host_spreads *host, const struct qp_function *function,
		uint64_t sum_ns, uint64_t calls)
{
	struct qp_spread *spread = qp_sparse_at(host->by_function, function->index);
	if (!spread->slices) {
		spread->slices = g_new0(struct qp_slice, QP_SLICES);
		spread->slice_calls = 1;
	}
	spread->calls += calls;
	spread->sum += (double)sum_ns;
	spread->sum_of_squares += (double)sum_ns * (double)sum_ns / (double)calls;
	struct qp_slice *slice = &spread->slices[spread->full_slices];
	slice->calls += calls;
	slice->sum_ns += sum_ns;
	if (host->metric->percentile && calls == 1)
		qp_durations_add(&slice->durations, sum_ns);
	else if (host->metric->percentile)
		qp_durations_add_many(&slice->durations, sum_ns / calls, calls);
	if (slice->calls >= spread->slice_calls && ++spread->full_slices == QP_SLICES)
		join_slices(spread);
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	const struct host_spreads *host = data;
	const struct qp_diff_metric *metric = host->metric;
	const struct qp_times *times = metric->is_self ? &call->self : &call->total;
	add(host, call->function,
	    metric->state < 0 ? qp_times_wall(times) : times->ns[metric->state], calls);
}

static void on_call(void *host, const struct qp_call *call)
{
	if (call->complete && !call->estimated)
		on_folded(host, call, 1);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	const struct host_spreads *host = data;
	bool counts = host->metric->state < 0 || host->metric->state == (int)calls->state;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++)
		add(host, call->function, counts ? call->end_ns - call->begin_ns : 0, 1);
}

static void clear_spread(gpointer data)
{
	struct qp_spread *spread = data;
	for (size_t i = 0; spread->slices && i < QP_SLICES; i++)
		qp_durations_clear(&spread->slices[i].durations);
	g_free(spread->slices);
}

static void destroy_host(gpointer data)
{
	g_array_unref(((struct host_spreads *)data)->by_function);
	g_free(data);
}

struct qp_spreads *qp_spreads_create(const struct qp_diff_metric *metric)
{
	struct qp_spreads *spreads = g_new(struct qp_spreads, 1);
	*spreads = (struct qp_spreads){ metric, g_ptr_array_new_with_free_func(destroy_host) };
	return spreads;
}

void qp_spreads_destroy(struct qp_spreads *spreads)
{
	if (spreads)
		g_ptr_array_unref(spreads->hosts);
	g_free(spreads);
}

void qp_spreads_prepare(void *data, struct qp_model *model)
{
	/* A plain call does not tell its self time. */
	static const struct qp_observer of_self = { .on_call = on_call, .on_folded = on_folded };
	static const struct qp_observer of_total = { .on_call = on_call,
						     .on_plain_calls = on_plain_calls,
						     .on_folded = on_folded };
	struct qp_spreads *spreads = data;
	struct host_spreads *host = g_new(struct host_spreads, 1);
	*host = (struct host_spreads){ spreads->metric, model,
				       qp_sparse_create(sizeof(struct qp_spread), clear_spread) };
	g_ptr_array_add(spreads->hosts, host);
	qp_model_observe(model, spreads->metric->is_self ? &of_self : &of_total, host);
}

const struct qp_spread *qp_spreads_find(const struct qp_spreads *spreads,
					const struct qp_function *function)
{
	if (!spreads)
		return NULL;
	QP_FOR_EACH(const struct host_spreads, host, spreads->hosts) {
		const GPtrArray *functions = qp_functions_all(qp_model_functions(host->model));
		guint index = function->index;
		if (index >= host->by_function->len || functions->pdata[index] != function)
			continue;
		const struct qp_spread *spread =
			&g_array_index(host->by_function, struct qp_spread, index);
		return spread->calls ? spread : NULL;
	}
	return NULL;
}
