#include "analyzer/reports/numbers.h"
#include "analyzer/reports/waits/matching.h"
#include "common/loops.h"

struct host {
	const struct qp_inquiry *inquiry;
	struct qp_matcher matcher;
	struct qp_history *history;
	struct qp_found_call call, median;
	uint64_t earlier, count;
	uint64_t off_median_ns;
	bool has_sums;
};

static void consider(struct host *host, struct qp_found_call call)
{
	const struct qp_found_call *wanted = &host->inquiry->wanted;
	if (wanted->thread && call.during.begin_ns == wanted->during.begin_ns &&
	    call.during.end_ns == wanted->during.end_ns && call.thread->tid == wanted->thread->tid)
		host->call = call;
	uint64_t off_ns = qp_distance(qp_found_length(&call), host->inquiry->median_ns);
	if (call.complete && off_ns < host->off_median_ns) {
		host->median = call;
		host->off_median_ns = off_ns;
	}
}

static void on_call(void *data, const struct qp_call *call)
{
	struct host *host = data;
	if (call->estimated || !qp_matches(&host->matcher, call->function))
		return;
	struct qp_found_call found = qp_found_from_call(call);
	host->count++;
	host->earlier += qp_began_before(found.during, host->inquiry->wanted.during);
	consider(host, found);
}

static void on_plain_calls(void *data, const struct qp_plain_calls *calls)
{
	struct host *host = data;
	const struct qp_interval wanted = host->inquiry->wanted.during;
	const uint64_t median_ns = host->inquiry->median_ns;
	uint64_t count = 0;
	uint64_t earlier = 0;
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++) {
		if (!qp_matches(&host->matcher, call->function))
			continue;
		count++;
		earlier += qp_began_before((struct qp_interval){ call->begin_ns, call->end_ns },
					   wanted);
		if (G_UNLIKELY(call->begin_ns == wanted.begin_ns ||
			       (host->off_median_ns &&
				qp_distance(call->end_ns - call->begin_ns, median_ns) <
					host->off_median_ns)))
			consider(host, qp_found_from_plain(calls, call));
	}
	host->count += count;
	host->earlier += earlier;
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	struct host *host = data;
	if (!qp_matches(&host->matcher, call->function))
		return;
	host->count += calls;
	host->has_sums = true;
	if (call->begin_ns < host->inquiry->wanted.during.begin_ns)
		host->earlier += calls;
}

static void destroy_host(gpointer data)
{
	struct host *host = data;
	qp_history_destroy(host->history);
	g_free(host);
}

void qp_inquiry_prepare(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
		.on_folded = on_folded,
	};
	struct qp_inquiry *inquiry = data;
	struct qp_interval during = inquiry->wanted.during;
	struct host *host = g_new(struct host, 1);
	*host = (struct host){
		.inquiry = inquiry,
		.matcher.wanted = inquiry->function,
		.history = qp_history_observe(model, during.begin_ns, during.end_ns),
		.off_median_ns = UINT64_MAX,
	};
	if (!inquiry->hosts)
		inquiry->hosts = g_ptr_array_new_with_free_func(destroy_host);
	g_ptr_array_add(inquiry->hosts, host);
	qp_model_observe(model, &observer, host);
}

struct qp_findings qp_inquiry_result(const struct qp_inquiry *inquiry)
{
	struct qp_findings findings = { .number = 1 };
	uint64_t off_median_ns = UINT64_MAX;
	if (!inquiry->hosts)
		return findings;
	QP_FOR_EACH(const struct host, host, inquiry->hosts) {
		findings.number += host->earlier;
		findings.count += host->count;
		findings.has_sums |= host->has_sums;
		if (host->call.thread) {
			findings.call = host->call;
			findings.history = host->history;
		}
		if (host->off_median_ns < off_median_ns) {
			findings.median = host->median;
			off_median_ns = host->off_median_ns;
		}
	}
	if (findings.has_sums)
		findings.median = (struct qp_found_call){ 0 };
	return findings;
}

static bool does_justice(const struct qp_history *history, const struct qp_found_call *call)
{
	const GPtrArray *threads = qp_model_threads(history->model);
	struct qp_interval kept = history->range;
	bool fills_it = qp_found_length(call) >= (kept.end_ns - kept.begin_ns) / 2;
	return call->thread->index < threads->len &&
	       threads->pdata[call->thread->index] == call->thread &&
	       kept.begin_ns <= call->during.begin_ns && call->during.end_ns <= kept.end_ns &&
	       !history->is_full && (!history->sampled_every_ns || fills_it);
}

bool qp_inquiry_result_for(const struct qp_inquiry *inquiry, const struct qp_found_call *call,
			   struct qp_findings *findings)
{
	QP_FOR_EACH(const struct host, host, inquiry->hosts) {
		if (!does_justice(host->history, call))
			continue;
		*findings = qp_inquiry_result(inquiry);
		findings->call = *call;
		findings->history = host->history;
		return true;
	}
	return false;
}

void qp_inquiry_clear(struct qp_inquiry *inquiry)
{
	g_clear_pointer(&inquiry->hosts, g_ptr_array_unref);
}
