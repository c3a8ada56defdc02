#include "runtime/recorder/perf/faults.h"

#include "runtime/recorder/perf/batch.h"
#include "runtime/recorder/perf/rings.h"
#include "runtime/recorder/processes.h"

/* A sample does not say which event it is of, so each has a lane. */
enum {
	START_LANE,
	MINOR_END_LANE,
	MAJOR_END_LANE,
	LANES
};

struct faults {
	struct qp_source source;
	struct qp_rings *rings;
	struct qp_batch batch;
	GHashTable *starts; /* tid to the time at which its last fault began */
};

static void handle(const struct qp_perf_record *record, void *data)
{
	struct faults *faults = data;
	void *tid = GINT_TO_POINTER(record->tid), *start = NULL;
	if (record->type == PERF_RECORD_LOST) {
		g_hash_table_remove_all(faults->starts);
		QP_BATCH_ADD(&faults->batch, record, QP_ENTRY_LOSS, NULL,
			     record->until_ns - record->time_ns, record->lost);
	} else if (record->type == PERF_RECORD_SAMPLE && record->lane == START_LANE) {
		g_hash_table_insert(faults->starts, tid, GSIZE_TO_POINTER(record->time_ns));
	} else if (record->type == PERF_RECORD_SAMPLE && record->tid > 0) {
		bool is_timed = g_hash_table_steal_extended(faults->starts, tid, NULL, &start);
		QP_BATCH_ADD(&faults->batch, record, QP_ENTRY_FAULT, NULL, record->tid,
			     is_timed ? record->time_ns - GPOINTER_TO_SIZE(start) : 0,
			     record->lane == MAJOR_END_LANE ? QP_ENTRY_MAJOR_FAULT
							    : QP_ENTRY_MINOR_FAULT,
			     record->pid);
	}
	qp_batch_emit_if_full(&faults->batch);
}

static void drain(struct qp_source *source)
{
	struct faults *faults = (struct faults *)source;
	qp_rings_drain(faults->rings, handle, faults);
	qp_batch_emit(&faults->batch);
}

static bool add_events(struct faults *faults, pid_t pid, GError **error)
{
	static const struct perf_event_attr events[LANES] = {
		[START_LANE] = { QP_SOFTWARE_EVENT(PAGE_FAULTS), .sample_period = 1 },
		[MINOR_END_LANE] = { QP_SOFTWARE_EVENT(PAGE_FAULTS_MIN), .sample_period = 1 },
		[MAJOR_END_LANE] = { QP_SOFTWARE_EVENT(PAGE_FAULTS_MAJ), .sample_period = 1 },
	};
	for (int lane = 0; lane < LANES; lane++)
		if (!qp_rings_add(faults->rings, lane, events[lane], pid, error))
			return false;
	return true;
}

static void follow(struct qp_source *source, pid_t pid)
{
	qp_rings_follow(((struct faults *)source)->rings, pid);
}

static void set_paused(struct qp_source *source, bool paused)
{
	for (int lane = 0; lane < LANES; lane++)
		qp_rings_set_enabled(((struct faults *)source)->rings, lane, !paused);
}

static int due_fd(struct qp_source *source)
{
	return qp_rings_fd(((struct faults *)source)->rings);
}

static void destroy(struct qp_source *source)
{
	struct faults *faults = (struct faults *)source;
	qp_rings_destroy(faults->rings);
	g_hash_table_unref(faults->starts);
	qp_batch_deinit(&faults->batch);
	g_free(faults);
}

struct qp_source *qp_fault_source_create(const struct qp_source_target *target, GError **error)
{
	static const struct qp_source_ops ops = { drain, destroy, due_fd, set_paused,
						  .follow = follow };
	static const struct qp_ring_layout lanes[LANES] = {
		[START_LANE] = { .bytes = 2 << 20 },
		[MINOR_END_LANE] = { .bytes = 2 << 20 },
		[MAJOR_END_LANE] = { .bytes = 256 << 10 },
	};
	struct faults *faults = g_new0(struct faults, 1);
	faults->source.ops = &ops;
	faults->starts = g_hash_table_new(NULL, NULL);
	qp_batch_init(&faults->batch, QP_BATCH_DETAILS, qp_own_pid_namespace());
	faults->rings = qp_rings_create(lanes, LANES, false, error);
	if (faults->rings && add_events(faults, target->pid, error))
		return &faults->source;
	destroy(&faults->source);
	return NULL;
}
