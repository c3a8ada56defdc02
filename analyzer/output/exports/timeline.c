#include "analyzer/output/exports/timeline.h"

#include <stdlib.h>

#include "analyzer/output/exports/arrows.h"
#include "analyzer/output/exports/nesting.h"
#include "analyzer/output/json.h"
#include "analyzer/output/labels.h"

struct qp_timeline {
	const struct qp_timeline_writer *ops;
	void *writer;
	const struct qp_export_job *job;
	struct qp_tracks tracks;
	GHashTable *names; /* from a text to its struct qp_slice_name */
	GPtrArray *feeds;
	bool has_times;
};

/* One model's way in. */
struct feed {
	struct qp_timeline *timeline;
	struct qp_track_host *host;
	GPtrArray *names;         /* by the function's index */
	struct qp_arrows *arrows; /* NULL if the format has none */
};

static void destroy_name(gpointer data)
{
	struct qp_slice_name *name = data;
	g_free(name->text);
	free(name->encoded);
	g_free(name);
}

static struct qp_slice_name *intern(const struct feed *feed, const char *text)
{
	GHashTable *names = feed->timeline->names;
	struct qp_slice_name *name = g_hash_table_lookup(names, text);
	if (!name) {
		name = g_new(struct qp_slice_name, 1);
		*name = (struct qp_slice_name){ g_hash_table_size(names) + 1, g_strdup(text),
						NULL };
		g_hash_table_insert(names, name->text, name);
	}
	return name;
}

static struct qp_slice_name *name_of(const struct feed *feed, struct qp_function *function)
{
	if (function->index >= feed->names->len)
		g_ptr_array_set_size(feed->names, (gint)function->index + 1);
	gpointer *name = &feed->names->pdata[function->index];
	if (!*name || function->unnamed_reason)
		*name = intern(feed, qp_symbolizer_name(feed->timeline->job->symbolizer, function));
	return *name;
}

static struct qp_slice slice_on(const struct feed *feed, struct qp_track *track,
				const char *category, struct qp_slice_name *name, uint64_t begin_ns)
{
	const struct qp_timeline *timeline = feed->timeline;
	if (!track->is_described && timeline->ops->describe)
		timeline->ops->describe(timeline->writer, track);
	track->is_described = true;
	return (struct qp_slice){ track, category, name, begin_ns, .end_ns = begin_ns };
}

static void add_detail(struct qp_slice *slice, const char *key, int64_t value)
{
	g_assert(slice->detail_count < QP_MAX_DETAILS);
	slice->details[slice->detail_count++] = (struct qp_detail){ key, value };
}

static bool is_long_enough(const struct feed *feed, uint64_t begin_ns, uint64_t end_ns)
{
	feed->timeline->has_times = true;
	return end_ns - begin_ns >= feed->timeline->job->min_duration_ns;
}

static void begin(const struct feed *feed, const struct qp_slice *slice)
{
	if (feed->timeline->ops->begin)
		feed->timeline->ops->begin(feed->timeline->writer, slice);
}

static void end(const struct feed *feed, struct qp_slice *slice, uint64_t end_ns)
{
	slice->end_ns = end_ns;
	feed->timeline->ops->end(feed->timeline->writer, slice);
}

static void draw_instant(const struct feed *feed, const struct qp_slice *instant)
{
	feed->timeline->ops->instant(feed->timeline->writer, instant);
}

static struct qp_track *track_of_call(const struct feed *feed, const struct qp_call *call)
{
	struct qp_track *track =
		call->fiber ? qp_track_find(feed->host, QP_TRACK_FIBER, call->thread, call->fiber)
			    : qp_track_of_thread(feed->host, call->thread);
	if (!track->nesting)
		track->nesting = qp_nesting_create();
	return track;
}

static struct qp_slice slice_of_call(const struct feed *feed, struct qp_track *track,
				     struct qp_function *function, uint64_t begin_ns)
{
	return slice_on(feed, track, function->kind == QP_FUNCTION_LABEL ? "block" : "function",
			name_of(feed, function), begin_ns);
}

static void begin_open_calls(const struct feed *feed, struct qp_track *track, guint count)
{
	const struct qp_open_call *open;
	while ((open = qp_nesting_next_to_begin(track->nesting, count))) {
		struct qp_slice slice = slice_of_call(feed, track, open->function, open->begin_ns);
		begin(feed, &slice);
	}
}

/* Most calls only run, and saying so for each would double the file. */
static void add_call_details(struct qp_slice *slice, const struct qp_call *call)
{
	const uint64_t *ns = call->total.ns;
	if (ns[QP_READY] || ns[QP_BLOCKED] || (ns[QP_RUNNING] && ns[QP_UNKNOWN]))
		for (int state = 0; state < QP_STATE_COUNT; state++)
			add_detail(slice, qp_state_key(state), (int64_t)ns[state]);
	slice->tags = call->tags;
	if (call->migrations)
		add_detail(slice, "migrations", (int64_t)call->migrations);
	if (!call->complete)
		add_detail(slice, call->estimated ? "estimated" : "incomplete", 1);
}

static void on_enter(void *data, const struct qp_call *call)
{
	qp_nesting_enter(track_of_call(data, call)->nesting, call);
}

/* Slices must nest, so those that outlive a call end with it, and go on in another slice. */
static void interrupt_calls_above(const struct feed *feed, struct qp_track *track, guint count,
				  uint64_t time_ns)
{
	const struct qp_open_call *open;
	while ((open = qp_nesting_next_to_interrupt(track->nesting, count))) {
		struct qp_slice slice = slice_of_call(feed, track, open->function, open->begin_ns);
		end(feed, &slice, time_ns);
	}
}

static void draw_call(const struct feed *feed, struct qp_track *track, const struct qp_call *call,
		      uint64_t begin_ns)
{
	struct qp_slice slice = slice_of_call(feed, track, call->function, begin_ns);
	begin(feed, &slice);
	add_call_details(&slice, call);
	end(feed, &slice, call->end_ns);
}

static void end_open_call(const struct feed *feed, struct qp_track *track,
			  const struct qp_call *call, bool is_wanted)
{
	struct qp_nesting *nesting = track->nesting;
	guint count = nesting->open->len - call->outlived_by;
	interrupt_calls_above(feed, track, count, call->end_ns);
	/* A call whose callee was written is as long as that. */
	if (is_wanted || nesting->begun == count) {
		uint64_t begin_ns =
			g_array_index(nesting->open, struct qp_open_call, count - 1).begin_ns;
		struct qp_slice slice = slice_of_call(feed, track, call->function, begin_ns);
		begin_open_calls(feed, track, count);
		add_call_details(&slice, call);
		end(feed, &slice, call->end_ns);
	}
	qp_nesting_leave(nesting, call);
}

static void on_call(void *data, const struct qp_call *call)
{
	const struct feed *feed = data;
	struct qp_track *track = track_of_call(feed, call);
	bool is_wanted = is_long_enough(feed, call->begin_ns, call->end_ns);
	if (is_wanted && call->side_row) {
		draw_call(feed,
			  qp_track_find(feed->host, QP_TRACK_ASIDE, call->thread, call->side_row),
			  call, call->begin_ns);
		is_wanted = false;
	}
	/* A thread may be selected only after its calls began, when its process becomes known. */
	if (!call->unannounced && track->nesting->open->len > call->outlived_by)
		end_open_call(feed, track, call, is_wanted);
	else if (is_wanted)
		draw_call(feed, track, call,
			  MIN(qp_nesting_place_unannounced(track->nesting, call), call->end_ns));
}

static void on_folded(void *data, const struct qp_call *call, uint64_t calls)
{
	const struct feed *feed = data;
	uint64_t total_ns = qp_times_wall(&call->total);
	if (!call->end_ns || !is_long_enough(feed, 0, total_ns / MAX(calls, 1)))
		return;
	struct qp_slice instant = slice_on(feed, track_of_call(feed, call), "folded",
					   name_of(feed, call->function), call->end_ns);
	add_detail(&instant, "calls", (int64_t)calls);
	add_detail(&instant, "total_ns", (int64_t)total_ns);
	draw_instant(feed, &instant);
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	const struct feed *feed = data;
	struct qp_timeline *timeline = feed->timeline;
	struct qp_track *track = mark->is_counter ? qp_track_find(feed->host, QP_TRACK_COUNTER,
								  mark->thread, mark->label->index)
						  : qp_track_of_thread(feed->host, mark->thread);
	struct qp_slice instant = slice_on(feed, track, mark->is_counter ? "counter" : "mark",
					   name_of(feed, mark->label), mark->time_ns);
	instant.tags = mark->tags;
	timeline->has_times = true;
	if (mark->is_counter)
		timeline->ops->count(timeline->writer, &instant, mark->value);
	else
		draw_instant(feed, &instant);
}

static void on_migration(void *data, const struct qp_migration *migration)
{
	const struct feed *feed = data;
	struct qp_slice instant =
		slice_on(feed, qp_track_of_thread(feed->host, migration->thread), "scheduler",
			 intern(feed, "migration"), migration->time_ns);
	add_detail(&instant, "from_cpu", migration->from_cpu);
	add_detail(&instant, "to_cpu", migration->to_cpu);
	draw_instant(feed, &instant);
}

static void on_loss(void *data, const struct qp_loss *loss)
{
	const struct feed *feed = data;
	if (!loss->thread || !loss->thread->selected)
		return;
	struct qp_track *track = qp_track_of_thread(feed->host, loss->thread);
	if (track->nesting)
		qp_nesting_lose(track->nesting, loss);
	struct qp_slice instant =
		slice_on(feed, track, "loss", intern(feed, "events lost"), loss->begin_ns);
	add_detail(&instant, "for_ns", (int64_t)(loss->end_ns - loss->begin_ns));
	draw_instant(feed, &instant);
}

static struct qp_slice slice_of_state(const struct feed *feed, const struct qp_thread *thread,
				      enum qp_state state, uint64_t begin_ns)
{
	return slice_on(feed, qp_track_find(feed->host, QP_TRACK_STATES, thread, 0), "state",
			intern(feed, qp_state_name(state)), begin_ns);
}

static void draw_state(const struct feed *feed, const struct qp_span *span)
{
	const struct qp_thread *waker = span->cause.waker;
	struct qp_slice slice = slice_of_state(feed, span->thread, span->state, span->begin_ns);
	begin(feed, &slice);
	if (span->state == QP_RUNNING && span->cpu != QP_NO_CPU)
		add_detail(&slice, "cpu", span->cpu);
	if (waker)
		add_detail(&slice, "waker_tid", waker->tid);
	end(feed, &slice, span->end_ns);
}

static void draw_arrow(void *data, const struct qp_thread *waker, const struct qp_thread *woken,
		       uint64_t time_ns)
{
	const struct feed *feed = data;
	feed->timeline->ops->wake(feed->timeline->writer,
				  qp_track_find(feed->host, QP_TRACK_STATES, waker, 0),
				  qp_track_find(feed->host, QP_TRACK_STATES, woken, 0), time_ns);
}

static void on_wake(void *data, const struct qp_thread *thread, uint64_t time_ns,
		    const struct qp_wait_cause *cause)
{
	const struct feed *feed = data;
	if (feed->arrows && cause->waker)
		qp_arrows_add(feed->arrows, cause->waker, thread, time_ns);
}

static void on_span(void *data, const struct qp_span *span)
{
	const struct feed *feed = data;
	const struct qp_timeline *timeline = feed->timeline;
	bool is_drawn = is_long_enough(feed, span->begin_ns, span->end_ns) &&
			span->thread->selected && span->state != QP_UNKNOWN;
	if (timeline->ops->on_span &&
	    qp_model_facts(feed->host->model)->scheduler > QP_SCHEDULER_SELF)
		timeline->ops->on_span(timeline->writer, feed->host, span);
	else if (is_drawn)
		draw_state(feed, span);
	if (feed->arrows)
		qp_arrows_pass_span(feed->arrows, span, is_drawn);
}

static void on_cpu_span(void *data, const struct qp_cpu_span *span)
{
	const struct feed *feed = data;
	const struct qp_timeline *timeline = feed->timeline;
	if (timeline->ops->on_cpu_span) {
		timeline->ops->on_cpu_span(timeline->writer, feed->host, span);
	} else if (span->thread && is_long_enough(feed, span->begin_ns, span->end_ns)) {
		g_autofree char *raw = qp_thread_text(span->thread);
		g_autofree char *name = g_utf8_make_valid(raw, -1);
		struct qp_slice slice = slice_on(
			feed, qp_track_find(feed->host, QP_TRACK_CPU, NULL, (uint64_t)span->cpu),
			"cpu", intern(feed, name), span->begin_ns);
		begin(feed, &slice);
		end(feed, &slice, span->end_ns);
	}
}

static void destroy_feed(gpointer data)
{
	struct feed *feed = data;
	qp_arrows_destroy(feed->arrows);
	g_ptr_array_unref(feed->names);
	g_free(feed);
}

struct qp_timeline *qp_timeline_create(const struct qp_timeline_writer *writer,
				       const struct qp_export_job *job)
{
	struct qp_timeline *timeline = g_new(struct qp_timeline, 1);
	*timeline = (struct qp_timeline){
		.ops = writer,
		.job = job,
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_name),
		.feeds = g_ptr_array_new_with_free_func(destroy_feed),
	};
	qp_tracks_init(&timeline->tracks);
	timeline->writer = writer->create(job->out, &timeline->tracks);
	return timeline;
}

void qp_timeline_destroy(struct qp_timeline *timeline)
{
	timeline->ops->destroy(timeline->writer);
	qp_tracks_deinit(&timeline->tracks);
	g_hash_table_destroy(timeline->names);
	g_ptr_array_unref(timeline->feeds);
	g_free(timeline);
}

void qp_timeline_observe(struct qp_timeline *timeline, struct qp_model *model)
{
	static const struct qp_observer observer = {
		.on_enter = on_enter,
		.on_call = on_call,
		.on_folded = on_folded,
		.on_migration = on_migration,
		.on_mark = on_mark,
		.on_wake = on_wake,
		.on_span = on_span,
		.on_cpu_span = on_cpu_span,
		.on_loss = on_loss,
	};
	struct feed *feed = g_new(struct feed, 1);
	*feed = (struct feed){ timeline, qp_tracks_add_host(&timeline->tracks, model),
			       g_ptr_array_new(),
			       .arrows = timeline->ops->wake ? qp_arrows_create(draw_arrow, feed)
							     : NULL };
	g_ptr_array_add(timeline->feeds, feed);
	qp_model_observe(model, &observer, feed);
}

bool qp_timeline_finish(struct qp_timeline *timeline, GError **error)
{
	if (!timeline->has_times)
		return qp_fail(error,
			       "the trace has nothing with a place in time: widen the range, "
			       "or export its sums as folded, pprof or callgrind");
	timeline->ops->finish(timeline->writer);
	return true;
}
