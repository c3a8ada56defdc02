#include "analyzer/query/cycles.h"

#include "common/containers.h"
#include "common/loops.h"
#include "common/numbers.h"

struct thread_history {
	bool has_cycle; /* since the last gap in its calls */
	uint64_t suspended_ns, lost_until_ns;
};

enum match {
	NOT_YET_KNOWN,
	IS_WANTED,
	IS_OTHER
};

struct host_listing {
	struct listing *listing;
	guint host;
	GArray *matches; /* of enum match, by function */
	GArray *threads; /* of struct thread_history */
};

struct listing {
	const struct qp_store *store;
	const struct qp_row *row;
	GPtrArray *hosts;
	GArray *calls;
	bool has_folded;
};

static bool is_wanted(const struct host_listing *host, const struct qp_function *function)
{
	enum match *match = qp_sparse_at(host->matches, function->index);
	if (*match == NOT_YET_KNOWN)
		*match = qp_store_row_of(host->listing->store, function) == host->listing->row
				 ? IS_WANTED
				 : IS_OTHER;
	return *match == IS_WANTED;
}

static void add_call(const struct host_listing *host, const struct qp_thread *thread,
		     struct qp_interval during, bool complete)
{
	const GPtrArray *models = host->listing->store->profile->models;
	const GPtrArray *threads =
		host->host < models->len ? qp_model_threads(models->pdata[host->host]) : NULL;
	if (!threads || thread->index >= threads->len)
		return;
	struct thread_history *history = qp_sparse_at(host->threads, thread->index);
	struct qp_cycle cycle = {
		.during = during,
		.thread = threads->pdata[thread->index],
		.host = host->host,
		.complete = complete,
		.follows_gap = !history->has_cycle || history->suspended_ns != thread->suspended_ns,
	};
	history->has_cycle =
		(complete || !cycle.follows_gap) && during.begin_ns >= history->lost_until_ns;
	history->suspended_ns = thread->suspended_ns;
	g_array_append_val(host->listing->calls, cycle);
}

static void on_call(void *host, const struct qp_call *call)
{
	if (!call->estimated && is_wanted(host, call->function))
		add_call(host, call->thread, (struct qp_interval){ call->begin_ns, call->end_ns },
			 call->complete);
}

static void on_plain_calls(void *host, const struct qp_plain_calls *calls)
{
	for (const struct qp_plain_call *call = calls->calls; call < calls->calls + calls->count;
	     call++)
		if (is_wanted(host, call->function))
			add_call(host, calls->thread,
				 (struct qp_interval){ call->begin_ns, call->end_ns }, true);
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls G_GNUC_UNUSED)
{
	const struct host_listing *host = data;
	host->listing->has_folded |= is_wanted(host, call->function);
}

static void on_loss(void *data, const struct qp_loss *loss)
{
	const struct host_listing *host = data;
	if (!loss->thread)
		return;
	struct thread_history *history = qp_sparse_at(host->threads, loss->thread->index);
	history->has_cycle = false;
	history->lost_until_ns = loss->begin_ns;
}

static void add_host(void *data, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_call = on_call,
		.on_plain_calls = on_plain_calls,
		.on_folded = on_folded,
		.on_loss = on_loss,
	};
	struct listing *listing = data;
	struct host_listing *host = g_new(struct host_listing, 1);
	*host = (struct host_listing){ listing, listing->hosts->len,
				       qp_sparse_create(sizeof(enum match), NULL),
				       qp_sparse_create(sizeof(struct thread_history), NULL) };
	g_ptr_array_add(listing->hosts, host);
	if (listing->store->plan.prepare)
		listing->store->plan.prepare(NULL, model);
	qp_model_observe(model, &observer, host);
}

static void destroy_host(gpointer data)
{
	struct host_listing *host = data;
	g_array_unref(host->matches);
	g_array_unref(host->threads);
	g_free(host);
}

/* Of two that begin at once, the longer one made the other. */
static int compare_beginnings(gconstpointer left, gconstpointer right)
{
	const struct qp_cycle *a = left;
	const struct qp_cycle *b = right;
	if (a->during.begin_ns != b->during.begin_ns)
		return qp_smaller_first(a->during.begin_ns, b->during.begin_ns);
	return qp_larger_first(a->during.end_ns, b->during.end_ns);
}

/* Numbers all calls, and then drops those that begin no cycle. */
static void keep_cycles(GArray *calls)
{
	g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
	guint kept = 0;
	for (guint i = 0; i < calls->len; i++) {
		struct qp_cycle call = g_array_index(calls, struct qp_cycle, i);
		struct qp_cycle *before = g_hash_table_lookup(latest, call.thread);
		call.number = i + 1;
		if (before && call.during.end_ns <= before->during.end_ns) {
			/* It ended first, so it was the one to learn of a gap. */
			before->follows_gap |= call.follows_gap;
		} else if (call.complete || !call.follows_gap) {
			struct qp_cycle *place = &g_array_index(calls, struct qp_cycle, kept++);
			*place = call;
			g_hash_table_insert(latest, (gpointer)call.thread, place);
		}
	}
	g_array_set_size(calls, kept);
}

static bool check_row(const struct qp_row *row, GError **error)
{
	const struct qp_figures *figures = row->figures;
	if (qp_figures_are_estimated(figures))
		return qp_fail(error,
			       "%s was only sampled, and samples do not show when a call began: "
			       "record it with --probe, or build it with instrumentation",
			       row->label);
	return figures->durations.count + figures->incomplete <= QP_MAX_CYCLES ||
	       qp_fail(error,
		       "%s has more than %d calls: choose a part of the trace with --begin and "
		       "--end, or the function that the loop calls once in a cycle",
		       row->label, QP_MAX_CYCLES);
}

GArray *qp_cycles_list(const struct qp_store *store, const struct qp_row *row, GError **error)
{
	g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(destroy_host);
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct qp_cycle));
	struct listing listing = { store, row, hosts, calls, false };
	g_auto(qp_pass) pass = { .prepare = add_host, .data = &listing };
	struct qp_selection whole = qp_store_select(store, (struct qp_interval){ 0, UINT64_MAX });
	if (!check_row(row, error) || !qp_store_read_again(store, &whole, &pass, error))
		return NULL;
	if (listing.has_folded || row->figures->durations.untimed) {
		qp_fail(error,
			"calls of %s were only counted, so the trace does not show when they "
			"began: record it with no --min-duration, and not as a gmon file",
			row->label);
		return NULL;
	}
	g_array_sort(calls, compare_beginnings);
	keep_cycles(calls);
	return g_steal_pointer(&calls);
}
