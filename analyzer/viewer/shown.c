#include "analyzer/viewer/shown.h"

#include "analyzer/reports/json.h"

struct qp_shown {
	const struct qp_reader *reader;
	GThreadPool *builder; /* of one thread, as babeltrace2 and the symbolizer need */

	GMutex lock;
	struct qp_index *index;
	int traces, generation;
	int opening, refining; /* jobs that are not done */
	char *problem;
};

struct job {
	char **paths;
	struct qp_selection selection;
	bool hurried;
};

static void queue(struct qp_shown *shown, struct job job)
{
	job.paths = g_strdupv(job.paths);
	*(job.hurried ? &shown->opening : &shown->refining) += 1;
	g_thread_pool_push(shown->builder, g_memdup2(&job, sizeof(job)), NULL);
}

/* With the lock held. */
static void install(struct qp_shown *shown, struct qp_index *index, const struct job *job)
{
	shown->traces += job->hurried || !g_str_equal(index->stamp, shown->index->stamp);
	g_clear_pointer(&shown->index, qp_index_unref);
	shown->index = index;

	shown->generation++;
	/* Not if this job is one of two that are opening: it would replace the newer trace. */
	if (index->skipped_under_ns && shown->opening <= 1)
		queue(shown, (struct job){ job->paths, job->selection, false });
}

static struct qp_index *build(const struct qp_shown *shown, const struct job *job, GError **error)
{
	struct qp_reader reader = *shown->reader;
	reader.paths = job->paths;
	reader.selection = job->selection;
	return qp_index_build(&reader, job->hurried ? QP_INDEX_HURRIED : QP_INDEX_REFINED, error);
}

static void run_job(gpointer job_data, gpointer data)
{
	struct qp_shown *shown = data;
	g_autofree struct job *job = job_data;
	g_autoptr(GError) error = NULL;
	struct qp_index *index = build(shown, job, &error);

	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	g_free(shown->problem);
	shown->problem = index ? NULL : g_strdup(error->message);
	if (index)
		install(shown, index, job);
	*(job->hurried ? &shown->opening : &shown->refining) -= 1;
	g_strfreev(job->paths);
}

struct qp_shown *qp_shown_create(const struct qp_reader *reader)
{
	struct qp_shown *shown = g_new0(struct qp_shown, 1);
	shown->reader = reader;
	shown->builder = g_thread_pool_new(run_job, shown, 1, TRUE, NULL);
	return shown;
}

void qp_shown_destroy(struct qp_shown *shown)
{
	g_thread_pool_free(shown->builder, FALSE, TRUE);
	g_clear_pointer(&shown->index, qp_index_unref);
	g_free(shown->problem);
	g_free(shown);
}

bool qp_shown_open_now(struct qp_shown *shown, GError **error)
{
	struct job job = { shown->reader->paths, shown->reader->selection, true };
	struct qp_index *index = build(shown, &job, error);
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	if (index)
		install(shown, index, &job);
	return index;
}

void qp_shown_open(struct qp_shown *shown, const char *path)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	queue(shown, (struct job){ (char *[]){ (char *)path, NULL }, .hurried = true });
}

void qp_shown_reopen(struct qp_shown *shown, const struct qp_index *index)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	if (!shown->opening)
		queue(shown, (struct job){ index->paths, index->selection, true });
}

struct qp_index *qp_shown_index(struct qp_shown *shown, GError **error)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	if (!shown->index)
		qp_fail(error, "no trace is open: capture one, or name one after 'qprof view'");
	return shown->index ? qp_index_ref(shown->index) : NULL;
}

bool qp_shown_is_busy(struct qp_shown *shown)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	return shown->opening || shown->refining;
}

json_t *qp_shown_status(struct qp_shown *shown)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shown->lock);
	const char *phase = shown->index ? "ready" : "empty";
	if (shown->opening || shown->refining)
		phase = shown->opening ? "reading" : "refining";
	bool changed =
		shown->index && !shown->opening && !qp_index_check_current(shown->index, NULL);
	return json_pack("{ss sb si si so}", "phase", phase, "changed", changed, "trace",
			 shown->traces, "generation", shown->generation, "problem",
			 qp_json_text(shown->problem));
}
