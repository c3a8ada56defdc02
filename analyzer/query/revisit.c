#include "analyzer/query/revisit.h"

#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

/* A thread that changes its stack more often than this, in all the calls together, is sampled. */
#define EXACT_CHANGES 100000

static int compare_places(gconstpointer left, gconstpointer right)
{
	const struct qp_chosen_call *a = *(const struct qp_chosen_call *const *)left;
	const struct qp_chosen_call *b = *(const struct qp_chosen_call *const *)right;
	return qp_smaller_first(a->call.during.begin_ns, b->call.during.begin_ns);
}

static GArray *join_times(const GPtrArray *calls)
{
	GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct qp_interval));
	struct qp_interval *last = NULL;
	QP_FOR_EACH(const struct qp_chosen_call, chosen, calls) {
		if (!last || last->end_ns < chosen->call.during.begin_ns)
			g_array_append_val(windows, chosen->call.during);
		last = &g_array_index(windows, struct qp_interval, windows->len - 1);
		last->end_ns = MAX(last->end_ns, chosen->call.during.end_ns);
	}
	return windows;
}

static struct qp_store *read_windows(const struct qp_store *store, const GArray *windows,
				     GError **error)
{
	struct qp_interval range = { UINT64_MAX, 0 };
	uint64_t total_ns = 0;
	QP_FOR_EACH_VALUE(const struct qp_interval, window, windows) {
		range = (struct qp_interval){ MIN(range.begin_ns, window->begin_ns - 1),
					      window->end_ns + 1 };
		total_ns += qp_interval_length(*window);
	}
	range.end_ns = qp_store_end_of_evidence(store, range.end_ns);
	struct qp_selection selection = qp_store_select(store, range);
	struct qp_store_plan plan = {
		.exact_changes = EXACT_CHANGES,
		.sampling_ns = MIN(1 + total_ns / EXACT_CHANGES, QP_OUTLINE_PLAN.sampling_ns),
		.windows = windows,
	};
	return qp_store_read_part(store, &selection, plan, error);
}

static bool visit_on_host(const struct qp_host_store *host, guint index, const GPtrArray *calls,
			  qp_visit_again *visit, void *data)
{
	g_autoptr(qp_page_cache) cache = qp_page_cache_create(host->spill);
	const GPtrArray *threads = qp_model_threads(host->model);
	QP_FOR_EACH(const struct qp_chosen_call, chosen, calls) {
		if (chosen->host != index)
			continue;
		if (chosen->call.thread->index >= threads->len)
			return false;
		visit(data, &(struct qp_revisit){ chosen,
						  { host, cache },
						  threads->pdata[chosen->call.thread->index] });
	}
	return true;
}

struct qp_store *qp_revisit_calls(const struct qp_store *store, GPtrArray *calls,
				  qp_visit_again *visit, void *data, GError **error)
{
	g_ptr_array_sort(calls, compare_places);
	g_autoptr(GArray) windows = join_times(calls);
	g_autoptr(qp_store) part = read_windows(store, windows, error);
	for (guint host = 0; part && host < part->hosts->len; host++) {
		if (!visit_on_host(part->hosts->pdata[host], host, calls, visit, data)) {
			qp_fail(error,
				"the trace changed while it was read: wait for the recording "
				"to end, or read a copy");
			return NULL;
		}
	}
	return g_steal_pointer(&part);
}
