#include "runtime/recorder/perf/tracepoint_source.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/perf/release.h"

enum {
	SCHEDULER_LANE,
	PROGRAM_LANE,
	LANES
};

static const struct qp_ring_layout lanes[LANES] = {
	{ .bytes = 4 << 20, .raw = true, .user_registers = UINT64_C(1) << QP_REGISTER_PC },
	{ .bytes = 1 << 20, .raw = true, .user_registers = UINT64_C(1) << QP_REGISTER_PC },
};

#define NAME_IN_TRACEFS(identifier, in_tracefs, in_lttng) in_tracefs,
static const char *const names[] = { QP_FOR_EACH_KERNEL_EVENT(NAME_IN_TRACEFS) };

static bool load(struct qp_tracepoint *tracepoints, int count, GError **error)
{
	int tracefs = qp_tracefs_open(error);
	if (tracefs < 0)
		return false;
	bool loaded = true;
	for (int i = 0; i < count && loaded; i++) {
		bool is_needed = i < QP_IRQ_HANDLER_ENTRY;
		loaded = !names[i] ||
			 qp_tracepoint_load(&tracepoints[i], tracefs, names[i],
					    qp_kernel_event_fields[i], is_needed ? error : NULL) ||
			 !is_needed;
	}
	close(tracefs);
	return loaded;
}

bool qp_tracepoint_source_check(GError **error)
{
	/* Not a tracepoint, which would be slow to close, but it needs nearly the same rights. */
	if (!qp_perf_allows((struct perf_event_attr){ QP_SOFTWARE_EVENT(DUMMY) }, QP_EVERY_THREAD))
		return qp_perf_fail(error, errno, -1);
	struct qp_tracepoint first;
	return qp_perf_allows_raw_tracepoints() ? load(&first, 1, error)
						: qp_perf_fail(error, EACCES, -1);
}

/* A tracepoint's first event is slow to open too, above all while another's last one closes. */
static int hand_over_closing(const struct qp_tracepoint *tracepoints)
{
	int idle[QP_KERNEL_EVENTS], count = 0;
	for (int i = 0; i < QP_KERNEL_EVENTS; i++) {
		if (!tracepoints[i].id)
			continue;
		struct perf_event_attr event = qp_tracepoint_event(&tracepoints[i]);
		event.disabled = true;
		idle[count] = qp_perf_open(&event, QP_EVERY_THREAD, sched_getcpu());
		count += idle[count] >= 0;
	}
	int lifeline = qp_release_events_later(idle, count);
	while (count)
		close(idle[--count]);
	return lifeline;
}

static bool open_events(struct qp_scheduler_source *common, const struct qp_source_target *target,
			GError **error)
{
	struct qp_tracepoint_source *source = (struct qp_tracepoint_source *)common;
	struct qp_rings *rings = common->rings;
	/* Forks tell pids. In a namespace, the records of switches tell our ids for each thread. */
	struct perf_event_attr tasks = { QP_SOFTWARE_EVENT(DUMMY),
					 .task = source->common.threads.ids_are_ours,
					 .context_switch = !source->common.threads.ids_are_ours };
	if (!qp_rings_add(rings, SCHEDULER_LANE, tasks, QP_EVERY_THREAD, error))
		return false;
	for (int i = 0; i < QP_SYS_ENTER; i++)
		if (source->tracepoints[i].id &&
		    !qp_rings_add(rings, SCHEDULER_LANE,
				  qp_tracepoint_event(&source->tracepoints[i]), QP_EVERY_THREAD,
				  error))
			return false;
	/* Details that we can do without, as when a huge process needs too many descriptors. */
	struct perf_event_attr details = qp_tracepoint_event(&source->tracepoints[QP_SYS_ENTER]);
	details.context_switch = source->common.threads.ids_are_ours && !target->system_wide;
	if (source->tracepoints[QP_SYS_ENTER].id)
		qp_rings_add(rings, PROGRAM_LANE, details,
			     target->system_wide ? QP_EVERY_THREAD : target->pid, NULL);
	return true;
}

static void read_records(struct qp_scheduler_source *common)
{
	qp_rings_drain(common->rings, qp_kernel_event_handle, common);
}

static void deinit(struct qp_scheduler_source *common)
{
	struct qp_tracepoint_source *source = (struct qp_tracepoint_source *)common;
	qp_close(&source->lifeline);
	g_hash_table_unref(source->deadlines);
	g_free(source->cpus);
}

struct qp_scheduler_source *qp_tracepoint_source_create(GError **error)
{
	g_autofree struct qp_tracepoint_source *source = g_new0(struct qp_tracepoint_source, 1);
	if (!load(source->tracepoints, QP_KERNEL_EVENTS, error))
		return NULL;
	source->common.rings = qp_rings_create(lanes, LANES, true, error);
	if (!source->common.rings)
		return NULL;
	source->common.open = open_events;
	source->common.read = read_records;
	source->common.deinit = deinit;
	source->cpus = g_new0(struct qp_cpu_state, sysconf(_SC_NPROCESSORS_CONF));
	source->deadlines = g_hash_table_new(NULL, NULL);
	source->own_pid_ns = qp_own_pid_namespace();
	source->lifeline = hand_over_closing(source->tracepoints);
	qp_batch_init(&source->common.batch, QP_BATCH_SCHEDULER, QP_ROOT_PID_NS);
	qp_known_threads_init(&source->common.threads,
			      source->own_pid_ns == QP_ROOT_PID_NS || !source->own_pid_ns);
	return &g_steal_pointer(&source)->common;
}
