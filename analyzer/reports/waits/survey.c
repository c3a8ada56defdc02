#include "analyzer/reports/containers.h"
#include "analyzer/reports/waits/matching.h"
#include "common/loops.h"

struct qp_survey {
	struct qp_bound at;
	GPtrArray *hosts;
};

struct host {
	struct qp_model *model;
	struct qp_bound at;
	GArray *best; /* of struct qp_found_call, by function */
};

static uint64_t time_asked_for(const struct host *host)
{
	bool is_relative = host->at.kind == QP_BOUND_RELATIVE;
	return host->at.ns + (is_relative ? qp_model_facts(host->model)->first_ns : 0);
}

static bool is_better(const struct host *host, const struct qp_found_call *call,
		      const struct qp_found_call *best)
{
	if (!call->thread || !best->thread)
		return call->thread;
	if (host->at.kind != QP_BOUND_NONE)
		return call->during.begin_ns > best->during.begin_ns;
	if (call->complete != best->complete)
		return call->complete;
	return qp_found_length(call) > qp_found_length(best);
}

static bool covers(struct qp_interval during, uint64_t time_ns)
{
	return during.begin_ns == time_ns || (during.begin_ns < time_ns && time_ns < during.end_ns);
}

static void consider(struct host *host, const struct qp_function *function,
		     struct qp_found_call call)
{
	struct qp_found_call *best = qp_sparse_at(host->best, function->index);
	if ((host->at.kind == QP_BOUND_NONE || covers(call.during, time_asked_for(host))) &&
	    is_better(host, &call, best))
		*best = call;
}

static void on_call(void *data, const struct qp_call *call)
{
	if (!call->estimated)
		consider(data, call->function, qp_found_from_call(call));
}

static void look_for_slowest(void *data, const struct qp_plain_calls *calls)
{
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++)
		if (G_UNLIKELY(call->end_ns - call->begin_ns >=
			       call->function->figures.durations.max_ns))
			consider(data, call->function, qp_found_from_plain(calls, call));
}

static void look_for_time(void *data, const struct qp_plain_calls *calls)
{
	uint64_t time_ns = time_asked_for(data);
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++)
		if (G_UNLIKELY(call->begin_ns <= time_ns && time_ns <= call->end_ns))
			consider(data, call->function, qp_found_from_plain(calls, call));
}

static void destroy_host(gpointer data)
{
	struct host *host = data;
	g_array_unref(host->best);
	g_free(host);
}

struct qp_survey *qp_survey_create(struct qp_bound at)
{
	struct qp_survey *survey = g_new(struct qp_survey, 1);
	*survey = (struct qp_survey){ at, g_ptr_array_new_with_free_func(destroy_host) };
	return survey;
}

void qp_survey_destroy(struct qp_survey *survey)
{
	g_ptr_array_unref(survey->hosts);
	g_free(survey);
}

void qp_survey_prepare(void *data, struct qp_model *model)
{
	static const struct qp_observer for_slowest = { .on_call = on_call,
							.on_plain_calls = look_for_slowest };
	static const struct qp_observer for_time = { .on_call = on_call,
						     .on_plain_calls = look_for_time };
	struct qp_survey *survey = data;
	struct host *host = g_new(struct host, 1);
	*host = (struct host){ model, survey->at,
			       qp_sparse_create(sizeof(struct qp_found_call), NULL) };
	g_ptr_array_add(survey->hosts, host);
	qp_model_observe(model, survey->at.kind == QP_BOUND_NONE ? &for_slowest : &for_time, host);
}

struct qp_found_call qp_survey_result(const struct qp_survey *survey,
				      const struct qp_function *function, const char *host_name)
{
	struct qp_found_call best = { 0 };
	QP_FOR_EACH(const struct host, host, survey->hosts) {
		if (host_name && g_strcmp0(host_name, qp_model_facts(host->model)->host) != 0)
			continue;
		QP_FOR_EACH(const struct qp_function, own,
			    qp_functions_all(qp_model_functions(host->model))) {
			const struct qp_found_call *call = qp_sparse_at(host->best, own->index);
			if (qp_function_equal(own, function) && is_better(host, call, &best))
				best = *call;
		}
	}
	return best;
}
