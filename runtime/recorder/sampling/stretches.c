#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include "runtime/recorder/sampling/stretches.h"

#include <string.h>

#include "runtime/recorder/clock.h"
#include "runtime/recorder/processes.h"
#include "tracepoints/recorder/timer.h"

struct reading {
	uint64_t running_ns, ready_ns;
	char state;
};

static bool take_reading(struct qp_watched_thread *thread, struct reading *reading)
{
	pid_t pid = thread->stretch.pid, tid = thread->stretch.tid;
	g_autofree char *amounts = qp_proc_stat_file(pid, tid, "schedstat");
	struct qp_proc_stat task;
	if (!amounts || !qp_proc_stat_read(pid, tid, &task))
		return false;
	g_strlcpy(thread->name, task.name, sizeof(thread->name));
	char *rest = NULL;
	reading->running_ns = g_ascii_strtoull(amounts, &rest, 10);
	reading->ready_ns = g_ascii_strtoull(rest, NULL, 10);
	reading->state = task.state;
	return task.state != 'Z' && task.state != 'X';
}

struct qp_watched_thread *qp_watched_thread_create(pid_t pid, pid_t tid, uint64_t pid_ns,
						   uint64_t since_ns)
{
	struct qp_watched_thread *thread = g_new0(struct qp_watched_thread, 1);
	thread->stretch =
		(struct qp_stretch){ pid, tid, pid_ns, thread->name, .begin_ns = qp_now_ns() };
	struct reading reading;
	if (!take_reading(thread, &reading)) {
		g_free(thread);
		return NULL;
	}
	uint64_t busy_ns = reading.running_ns + reading.ready_ns;
	if (since_ns + busy_ns <= thread->stretch.begin_ns) {
		thread->stretch.begin_ns -= busy_ns;
	} else {
		thread->running_ns = reading.running_ns;
		thread->ready_ns = reading.ready_ns;
	}
	return thread;
}

void qp_watched_thread_stop(struct qp_watched_thread *thread)
{
	struct qp_stretch *stretch = &thread->stretch;
	stretch->begin_ns += stretch->running_ns + stretch->ready_ns + stretch->blocked_ns;
	stretch->running_ns = stretch->ready_ns = stretch->blocked_ns = 0;
}

static uint64_t take(uint64_t counter_ns, uint64_t emitted_ns, uint64_t *left_ns)
{
	uint64_t ns = MIN(counter_ns - MIN(counter_ns, emitted_ns), *left_ns);
	*left_ns -= ns;
	return ns;
}

/*
 * The kernel counts running time at its ticks, and a wait for a CPU when that ends. What does not
 * fit into a stretch goes into the next, so the sums stay right.
 */
bool qp_watched_thread_look(struct qp_watched_thread *thread, uint64_t now_ns)
{
	struct qp_stretch *stretch = &thread->stretch;
	struct reading reading;
	qp_watched_thread_stop(thread);
	if (!take_reading(thread, &reading))
		return false;
	uint64_t left_ns = now_ns - MIN(now_ns, stretch->begin_ns);
	stretch->running_ns = take(reading.running_ns, thread->running_ns, &left_ns);
	stretch->ready_ns = take(reading.ready_ns, thread->ready_ns, &left_ns);
	bool was_asleep = thread->is_asleep;
	thread->is_asleep = reading.state != 'R';
	*(was_asleep || thread->is_asleep ? &stretch->blocked_ns : &stretch->ready_ns) += left_ns;
	thread->running_ns += stretch->running_ns;
	thread->ready_ns += stretch->ready_ns;
	return true;
}

void qp_watched_thread_emit(const struct qp_watched_thread *thread)
{
	lttng_ust_tracepoint(qprof_timer, stretch, &thread->stretch);
}
