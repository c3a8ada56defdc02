#include "analyzer/input/traces/traces.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/discovery.h"
#include "analyzer/input/traces/look_ahead.h"
#include "analyzer/input/traces/merge.h"
#include "analyzer/input/traces/source.h"

#define PROGRESS_INTERVAL_US 300000

QP_DECLARE_REGISTRY(qp_file_kinds);

/* The reading of one host. */
struct job {
	struct qp_host *host;
	GPtrArray *cursors, *sources;
	_Atomic int64_t position_ns;
	int64_t begin_ns, end_ns;
};

struct reading {
	const struct qp_traces_request *request;
	struct qp_input *input;
	GPtrArray *sources, *jobs;
	GPtrArray *failures; /* of what could not be opened */
};

static void destroy_job(gpointer data)
{
	struct job *job = data;
	g_ptr_array_unref(job->cursors);
	g_ptr_array_unref(job->sources);
	g_free(job);
}

static struct job *job_of(struct reading *reading, struct qp_host *host)
{
	QP_FOR_EACH(struct job, job, reading->jobs)
		if (job->host == host)
			return job;
	struct job *job = g_new(struct job, 1);
	*job = (struct job){ host,
			     g_ptr_array_new_with_free_func((GDestroyNotify)qp_cursor_close),
			     g_ptr_array_new(),
			     INT64_MIN,
			     INT64_MAX,
			     INT64_MIN };
	g_ptr_array_add(reading->jobs, job);
	return job;
}

static void add_source(struct reading *reading, struct qp_trace_source *source)
{
	g_ptr_array_add(reading->sources, source);
	QP_FOR_EACH(const char, finding, source->findings)
		g_ptr_array_add(reading->failures, g_strdup(finding));
	QP_FOR_EACH(bt_message_iterator, iterator, source->iterators) {
		g_autofree char *reason = NULL;
		const char *origin = source->paths->pdata[0];
		struct qp_cursor *cursor = qp_cursor_open(source, iterator, &reason);
		if (reason)
			g_ptr_array_add(
				reading->failures,
				g_strdup_printf("a stream of %s is damaged (%s)", origin, reason));
		if (!cursor)
			continue;
		struct job *job =
			job_of(reading, qp_input_host_of(reading->input, qp_cursor_stream(cursor)));
		g_ptr_array_add(job->cursors, cursor);
		if (!g_ptr_array_find(job->sources, source, NULL))
			g_ptr_array_add(job->sources, source);
	}
}

static const struct qp_file_kind *kind_of(const char *path)
{
	QP_FOR_EACH_REGISTERED(struct qp_file_kind, kind, qp_file_kinds)
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && kind->recognizes(path))
			return kind;
	return NULL;
}

/* For a folder with no trace in it, such as a PROFDIR. Returns whether it has such files. */
static bool open_files_in(struct reading *reading, const char *folder)
{
	g_autoptr(GPtrArray) paths = qp_list_folder(folder, NULL);
	bool found = false;
	QP_FOR_EACH(const char, path, paths) {
		const struct qp_file_kind *kind = kind_of(path);
		g_autoptr(GError) failure = NULL;
		if (kind && !kind->read(path, reading->request, reading->input, &failure))
			g_ptr_array_add(reading->failures, g_strdup(failure->message));
		found |= kind != NULL;
	}
	return found;
}

static bool search_folder(struct reading *reading, const char *folder, GPtrArray *traces,
			  GError **error)
{
	g_autoptr(GError) failure = NULL;
	return qp_discover_traces(folder, traces, &failure) || open_files_in(reading, folder) ||
	       qp_fail(error, "%s", failure->message);
}

static bool open_file(struct reading *reading, const char *path, GError **error)
{
	const struct qp_file_kind *kind = kind_of(path);
	if (kind)
		return kind->read(path, reading->request, reading->input, error);
	struct qp_trace_source *source = qp_trace_source_open_file(path, error);
	if (source)
		add_source(reading, source);
	return source;
}

static bool open_folders(struct reading *reading, const GPtrArray *folders, GError **error)
{
	const bt_component_class_source *ctf = qp_bt_find_ctf_source("fs", error);
	if (!ctf)
		return false;
	g_autoptr(GPtrArray) groups = qp_group_traces(ctf, folders);
	QP_FOR_EACH(GPtrArray, group, groups) {
		g_autoptr(GError) failure = NULL;
		struct qp_trace_source *source = qp_trace_source_open_ctf(ctf, group, &failure);
		if (source)
			add_source(reading, source);
		else
			g_ptr_array_add(reading->failures, g_strdup(failure->message));
	}
	return true;
}

static bool open_paths(struct reading *reading, const char *const *paths, GError **error)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	for (; *paths; paths++) {
		struct stat status;
		if (stat(*paths, &status) != 0)
			return qp_fail(
				error,
				"cannot read the trace %s: %s. Name a trace, or make one with "
				"'qprof record -- PROGRAM'",
				*paths, g_strerror(errno));
		if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
			return qp_fail(error,
				       "%s is not a trace: name a folder or a QPROF_FILE file",
				       *paths);
		if (S_ISDIR(status.st_mode) ? !search_folder(reading, *paths, folders, error)
					    : !open_file(reading, *paths, error))
			return false;
	}
	return !folders->len || open_folders(reading, folders, error);
}

static bool note_failures(const struct reading *reading, const char *first_path, GError **error)
{
	const GPtrArray *models = qp_input_models(reading->input);
	if (!models->len && reading->failures->len)
		return qp_fail(error, "%s", (const char *)reading->failures->pdata[0]);
	if (!models->len)
		return qp_fail(error, "the trace in %s is empty: record it again", first_path);
	QP_FOR_EACH(const char, failure, reading->failures) {
		qp_model_facts(models->pdata[0])->damaged = true;
		qp_model_note(models->pdata[0], "%s", failure);
	}
	return true;
}

/* The sources of different hosts share a component class, whose count of references has no lock. */
static void look_ahead(void *data, struct qp_model *model)
{
	static GMutex mutex;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
	const struct job *job = data;
	QP_FOR_EACH(const struct qp_trace_source, source, job->sources)
		qp_look_ahead(source, model);
}

static void run_job(gpointer data, gpointer done)
{
	struct job *job = data;
	struct qp_facts *facts = qp_model_facts(qp_host_model(job->host));
	facts->look_ahead = look_ahead;
	facts->look_ahead_data = job;
	qp_merge(job->cursors, job->host, &job->position_ns);
	facts->look_ahead = NULL;
	atomic_store(&job->position_ns, INT64_MAX);
	g_async_queue_push(done, job);
}

static void show_progress(const GPtrArray *jobs, bool first_time)
{
	double sum = 0;
	QP_FOR_EACH(struct job, job, jobs) {
		QP_FOR_EACH(const struct qp_trace_source, source, job->sources)
			if (first_time)
				qp_trace_source_widen_range(source, &job->begin_ns, &job->end_ns);
		double passed = (double)atomic_load(&job->position_ns) - (double)job->begin_ns;
		if (job->end_ns > job->begin_ns)
			sum += CLAMP(passed / ((double)job->end_ns - (double)job->begin_ns), 0, 1);
	}
	fprintf(stderr, "\rqprof: reading the trace: %2.0f%%", 99 * sum / jobs->len);
}

static void run_jobs(const GPtrArray *jobs, const struct qp_traces_request *request)
{
	g_autoptr(GAsyncQueue) done = g_async_queue_new();
	guint threads = request->parallel ? MIN(g_get_num_processors(), jobs->len) : 1;
	GThreadPool *pool = g_thread_pool_new(run_job, done, (int)MAX(threads, 1), TRUE, NULL);
	QP_FOR_EACH(struct job, job, jobs)
		g_thread_pool_push(pool, job, NULL);
	bool shown = false;
	for (guint left = jobs->len; left && request->show_progress && isatty(STDERR_FILENO);) {
		if (g_async_queue_timeout_pop(done, PROGRESS_INTERVAL_US)) {
			left--;
		} else {
			show_progress(jobs, !shown);
			shown = true;
		}
	}
	g_thread_pool_free(pool, FALSE, TRUE);
	if (shown)
		fputs("\r\033[K", stderr);
}

/* Every stream of every CPU of every host is open at once. */
static void allow_many_files(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

bool qp_traces_read(const struct qp_traces_request *request, struct qp_input *input, GError **error)
{
	g_autoptr(GPtrArray) sources =
		g_ptr_array_new_with_free_func((GDestroyNotify)qp_trace_source_close);
	g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(destroy_job);
	g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
	struct reading reading = { request, input, sources, jobs, failures };
	allow_many_files();
	bool opened = open_paths(&reading, request->paths, error) &&
		      note_failures(&reading, request->paths[0], error);
	if (opened)
		run_jobs(jobs, request);
	qp_input_finish(input);
	return opened;
}
