#include "runtime/recorder/collector/workers.h"

#include <sys/prctl.h>
#include <sys/sysinfo.h>

#define CPUS_FOR_A_WORKER 4
/* More would only wait for LTTng's consumer, which writes with one thread. */
#define MAX_WORKERS 8

struct qp_workers {
	GFunc work;
	void *data;
	GThreadPool *pool;
	GAsyncQueue *done;
	unsigned pending;
};

unsigned qp_workers_count(void)
{
	static int count;
	if (!count) {
		int wanted = get_nprocs() / CPUS_FOR_A_WORKER;
		count = CLAMP(wanted, 1, MAX_WORKERS);
	}
	return count;
}

struct qp_workers *qp_workers_create(GFunc work, void *data)
{
	struct qp_workers *workers = g_new(struct qp_workers, 1);
	*workers = (struct qp_workers){ work, data, .done = g_async_queue_new() };
	return workers;
}

void qp_workers_destroy(struct qp_workers *workers)
{
	if (workers->pool)
		g_thread_pool_free(workers->pool, FALSE, TRUE);
	g_async_queue_unref(workers->done);
	g_free(workers);
}

static void do_task(void *task, void *data)
{
	struct qp_workers *workers = data;
	prctl(PR_SET_NAME, "qprof-drain");
	workers->work(task, workers->data);
	g_async_queue_push(workers->done, task);
}

void qp_workers_add(struct qp_workers *workers, void *task)
{
	if (!workers->pool)
		workers->pool =
			g_thread_pool_new(do_task, workers, (int)qp_workers_count(), TRUE, NULL);
	if (!workers->pool || !g_thread_pool_get_num_threads(workers->pool)) {
		workers->work(task, workers->data);
		return;
	}
	workers->pending++;
	g_thread_pool_push(workers->pool, task, NULL);
}

void qp_workers_wait(struct qp_workers *workers)
{
	for (; workers->pending; workers->pending--)
		g_async_queue_pop(workers->done);
}
