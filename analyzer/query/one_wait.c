#include "analyzer/query/one_wait.h"

#include "analyzer/store/stack_lane.h"
#include "common/loops.h"

static struct qp_stored_span span_at(const struct qp_store_cursor *cursor,
				     const struct qp_thread *thread, uint64_t time_ns)
{
	struct qp_stored_span span = { .state = QP_UNKNOWN };
	qp_cut_span(cursor, thread, &(struct qp_interval){ time_ns, time_ns + 1 }, &span);
	return span;
}

static bool is_waiting(const struct qp_stored_span *span)
{
	return span->state == QP_READY || span->state == QP_BLOCKED;
}

static uint64_t count_migrations(const struct qp_host_store *store,
				 const struct qp_stored_call *wait)
{
	const struct qp_lane *lane = qp_group_lane(
		qp_groups_at(store->threads, wait->thread->index), QP_LANE_MIGRATIONS);
	if (!lane)
		return 0;
	struct qp_series_reader reader;
	qp_series_seek(&reader, &lane->items, store->spill, wait->during.begin_ns + 1,
		       wait->during.end_ns, UINT64_MAX);
	uint64_t count = 0;
	while (qp_series_next(&reader))
		count++;
	return count;
}

static struct qp_stored_call wait_around(const struct qp_store_cursor *cursor,
					 const struct qp_thread *thread, struct qp_stored_span span)
{
	struct qp_stored_call wait = { thread, .during = span.during };
	wait.times.ns[span.state] = qp_interval_length(span.during);
	while (span = span_at(cursor, thread, wait.during.begin_ns - 1), is_waiting(&span)) {
		wait.during.begin_ns = span.during.begin_ns;
		wait.times.ns[span.state] += qp_interval_length(span.during);
	}
	wait.complete = span.state == QP_RUNNING;
	while (span = span_at(cursor, thread, wait.during.end_ns), is_waiting(&span)) {
		wait.during.end_ns = span.during.end_ns;
		wait.times.ns[span.state] += qp_interval_length(span.during);
	}
	wait.complete &= span.state == QP_RUNNING;
	wait.migrations = count_migrations(cursor->store, &wait);

	struct qp_stored_stack stack = { 0 };
	struct qp_interval piece = wait.during;
	qp_cut_stack(cursor, thread, &piece, &stack);
	wait.fiber = stack.fiber;
	return wait;
}

/* An id may be used again, so of several threads it is the one that lives then. */
static const struct qp_thread *thread_at(const struct qp_model *model, int32_t tid,
					 uint64_t time_ns)
{
	QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(model))
		if (thread->tid == tid && thread->selected && thread->begin_ns <= time_ns &&
		    time_ns < thread->end_ns)
			return thread;
	return NULL;
}

static bool fail_as_not_waiting(const struct qp_facts *facts, int32_t tid,
				const struct qp_stored_span *span, GError **error)
{
	if (facts->scheduler == QP_SCHEDULER_NONE)
		return qp_fail(error, "the trace has no scheduler events, so it shows no waits: "
				      "'qprof doctor' lists the sources that work here");
	if (span->state != QP_RUNNING)
		return qp_fail(error,
			       "the trace does not show what thread %d did at that time: "
			       "'qprof report --waits --tid %d' lists the waits that it does show",
			       tid, tid);
	return qp_fail(error,
		       "thread %d was not waiting at that time: it ran from %.9fs to %.9fs. "
		       "Choose a time outside that, or a call with --function",
		       tid, (double)(span->during.begin_ns - facts->first_ns) / 1e9,
		       (double)(span->during.end_ns - facts->first_ns) / 1e9);
}

bool qp_wait_find(const struct qp_store *store, const struct qp_call_choice *choice,
		  struct qp_call_in_context *found, GError **error)
{
	for (guint index = 0; index < store->hosts->len; index++) {
		const struct qp_host_store *host = store->hosts->pdata[index];
		const struct qp_facts *facts = qp_model_facts(host->model);
		uint64_t time_ns = choice->at.ns +
				   (choice->at.kind == QP_BOUND_RELATIVE ? facts->first_ns : 0);
		const struct qp_thread *thread = thread_at(host->model, choice->tid, time_ns);
		if (!thread || (choice->host && g_strcmp0(choice->host, facts->host)))
			continue;
		g_autoptr(qp_page_cache) cache = qp_page_cache_create(host->spill);
		struct qp_store_cursor cursor = { host, cache };
		struct qp_stored_span span = span_at(&cursor, thread, time_ns);
		if (!is_waiting(&span))
			return fail_as_not_waiting(facts, choice->tid, &span, error);
		*found = (struct qp_call_in_context){ wait_around(&cursor, thread, span),
						      .host = index };
		return true;
	}
	return qp_fail(error,
		       "the trace has no thread %d at that time: check --at and --host; "
		       "'qprof report --threads' lists the threads",
		       choice->tid);
}
