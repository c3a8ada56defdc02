#include "analyzer/viewer/open_trace.h"

#include "analyzer/output/json.h"

struct qp_open_trace {
	const struct qp_reader *reader;
	GThreadPool *builder; /* of one thread, so that traces open in the order asked for */

	GMutex lock;
	struct qp_index *index;
	int traces, generation;
	int opening, refining; /* jobs that are not done */
	char *problem;
};

/* Opens the trace at the paths, or else refines an index. */
struct job {
	char **paths;
	struct qp_selection selection;
	struct qp_index *coarse;
};

static void queue(struct qp_open_trace *trace, struct job job)
{
	job.paths = g_strdupv(job.paths);
	*(job.coarse ? &trace->refining : &trace->opening) += 1;
	g_thread_pool_push(trace->builder, g_memdup2(&job, sizeof(job)), NULL);
}

/* With the lock held. */
static void install(struct qp_open_trace *trace, struct qp_index *index, const struct job *job)
{
	trace->traces += !job->coarse;
	g_clear_pointer(&trace->index, qp_index_unref);
	trace->index = index;

	trace->generation++;
	/* Not if this job is one of two that are opening: it would replace the newer trace. */
	if (index->skipped_under_ns && trace->opening <= 1)
		queue(trace, (struct job){ .coarse = qp_index_ref(index) });
}

static struct qp_index *build(const struct qp_open_trace *trace, const struct job *job,
			      GError **error)
{
	struct qp_reader reader = *trace->reader;
	reader.paths = job->paths;
	reader.selection = job->selection;
	return job->coarse ? qp_index_refine(job->coarse, error) : qp_index_build(&reader, error);
}

static void run_job(gpointer job_data, gpointer data)
{
	struct qp_open_trace *trace = data;
	g_autofree struct job *job = job_data;
	g_autoptr(qp_index) coarse = job->coarse;
	g_autoptr(GError) error = NULL;
	struct qp_index *index = build(trace, job, &error);

	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	g_free(trace->problem);
	trace->problem = index ? NULL : g_strdup(error->message);
	if (index)
		install(trace, index, job);
	*(coarse ? &trace->refining : &trace->opening) -= 1;
	g_strfreev(job->paths);
}

struct qp_open_trace *qp_open_trace_create(const struct qp_reader *reader)
{
	struct qp_open_trace *trace = g_new0(struct qp_open_trace, 1);
	trace->reader = reader;
	trace->builder = g_thread_pool_new(run_job, trace, 1, TRUE, NULL);
	return trace;
}

void qp_open_trace_destroy(struct qp_open_trace *trace)
{
	g_thread_pool_free(trace->builder, FALSE, TRUE);
	g_clear_pointer(&trace->index, qp_index_unref);
	g_free(trace->problem);
	g_free(trace);
}

bool qp_open_trace_open_now(struct qp_open_trace *trace, GError **error)
{
	struct job job = { trace->reader->paths, trace->reader->selection, NULL };
	struct qp_index *index = build(trace, &job, error);
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	if (index)
		install(trace, index, &job);
	return index;
}

void qp_open_trace_open(struct qp_open_trace *trace, const char *path)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	queue(trace, (struct job){ .paths = (char *[]){ (char *)path, NULL } });
}

void qp_open_trace_reopen(struct qp_open_trace *trace, const struct qp_index *index)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	if (!trace->opening)
		queue(trace, (struct job){ index->outline->reader.paths,
					   index->outline->reader.selection, NULL });
}

struct qp_index *qp_open_trace_index(struct qp_open_trace *trace, GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	if (!trace->index)
		qp_fail(error, "no trace is open: capture one, or name one after 'qprof view'");
	return trace->index ? qp_index_ref(trace->index) : NULL;
}

bool qp_open_trace_is_busy(struct qp_open_trace *trace)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	return trace->opening || trace->refining;
}

json_t *qp_open_trace_status(struct qp_open_trace *trace)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&trace->lock);
	const char *phase = trace->index ? "ready" : "empty";
	if (trace->opening || trace->refining)
		phase = trace->opening ? "reading" : "refining";
	bool changed = trace->index && !trace->opening &&
		       !qp_store_check_current(trace->index->outline, NULL);
	return json_pack("{ss sb si si so}", "phase", phase, "changed", changed, "trace",
			 trace->traces, "generation", trace->generation, "problem",
			 qp_json_text(trace->problem));
}
