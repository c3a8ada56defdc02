#include "analyzer/query/why.h"

#include "analyzer/query/one_wait.h"

/* A call with fewer samples of a busy thread's stack is read again, to take more. */
#define ENOUGH_SAMPLES 2000

/* The call may be of another reading than the store. */
static struct qp_explanation *explain_in(const struct qp_store *store, const struct qp_why *why)
{
	const struct qp_host_store *host = store->hosts->pdata[why->found.host];
	const struct qp_stored_call *call = &why->found.call;
	struct qp_blame_sum *sum = qp_blame_sum_create();
	qp_explain(host, qp_model_threads(host->model)->pdata[call->thread->index], call->fiber,
		   why->during, sum);
	return qp_blame_sum_finish(sum);
}

static bool is_too_rough(const struct qp_explanation *explanation)
{
	return explanation->wall_ns < ENOUGH_SAMPLES * explanation->sampled_every_ns;
}

static bool covers(const struct qp_store *part, const struct qp_why *why)
{
	const struct qp_host_store *host = part->hosts->pdata[why->found.host];
	const struct qp_facts *facts = qp_model_facts(host->model);
	const GPtrArray *threads = qp_model_threads(host->model);
	const struct qp_thread *thread = why->found.call.thread;
	return facts->begin_ns <= why->during.begin_ns && why->during.end_ns <= facts->end_ns &&
	       thread->index < threads->len &&
	       ((const struct qp_thread *)threads->pdata[thread->index])->tid == thread->tid;
}

static void explain_in_part(struct qp_why *why)
{
	qp_explanation_destroy(why->explanation);
	why->explanation = explain_in(why->part, why);
}

static bool look_closer(const struct qp_store *store, struct qp_why *why, GError **error)
{
	struct qp_interval during = why->during;
	uint64_t end_ns = qp_store_end_of_evidence(store, during.end_ns);
	if (why->part && end_ns == during.end_ns && covers(why->part, why)) {
		explain_in_part(why);
		if (!is_too_rough(why->explanation))
			return true;
	}
	struct qp_selection selection =
		qp_store_select(store, (struct qp_interval){ during.begin_ns - 1, end_ns + 1 });
	struct qp_store_plan plan = { store->plan.exact_changes, .sampling_ns = 1 };
	plan.sampling_ns += qp_interval_length(during) / plan.exact_changes;
	g_autoptr(qp_store) part = qp_store_read_part(store, &selection, plan, error);
	if (!part || !covers(part, why))
		return part;
	g_autoptr(qp_store) earlier G_GNUC_UNUSED = why->part;
	why->part = g_steal_pointer(&part);
	explain_in_part(why);
	return true;
}

bool qp_why_explain(const struct qp_store *store, struct qp_interval during, struct qp_why *why,
		    GError **error)
{
	why->profile = store->profile;
	why->during = during;
	why->explanation = explain_in(store, why);
	return !is_too_rough(why->explanation) || look_closer(store, why, error);
}

bool qp_why_ask(const struct qp_store *store, const struct qp_call_choice *choice,
		struct qp_why *why, GError **error)
{
	why->row = choice->row;
	return qp_calls_find(store, choice, &why->found, &why->part, error) &&
	       qp_why_explain(store, why->found.call.during, why, error);
}

bool qp_why_ask_wait(const struct qp_store *store, const struct qp_call_choice *choice,
		     struct qp_why *why, GError **error)
{
	return qp_wait_find(store, choice, &why->found, error) &&
	       qp_why_explain(store, why->found.call.during, why, error);
}

void qp_why_clear(struct qp_why *why)
{
	g_clear_pointer(&why->found.tags, g_free);
	g_clear_pointer(&why->found.median_tags, g_free);
	g_clear_pointer(&why->explanation, qp_explanation_destroy);
	g_clear_pointer(&why->part, qp_store_destroy);
}
