#include "runtime/recorder/perf/scheduler.h"

#include "runtime/recorder/cpus.h"
#include "runtime/recorder/perf/scheduler_source.h"

void qp_scheduler_source_add_loss(struct qp_scheduler_source *source,
				  const struct qp_perf_record *record)
{
	/* Any other lane only adds detail. */
	if (record->lane == 0)
		QP_BATCH_ADD(&source->batch, record, QP_ENTRY_LOSS, NULL,
			     record->until_ns - record->time_ns, record->lost);
}

static void drain(struct qp_source *base)
{
	struct qp_scheduler_source *source = (struct qp_scheduler_source *)base;
	source->read(source);
	qp_batch_emit(&source->batch);
}

static int due_fd(struct qp_source *base)
{
	return qp_rings_fd(((struct qp_scheduler_source *)base)->rings);
}

static void destroy(struct qp_source *base)
{
	struct qp_scheduler_source *source = (struct qp_scheduler_source *)base;
	qp_rings_destroy(source->rings);
	if (source->deinit)
		source->deinit(source);
	qp_known_threads_deinit(&source->threads);
	qp_batch_deinit(&source->batch);
	g_free(source);
}

static void follow(struct qp_source *source, pid_t pid)
{
	qp_rings_follow(((struct qp_scheduler_source *)source)->rings, pid);
}

static const struct qp_source_ops ops = { drain, destroy, due_fd, .follow = follow };

bool qp_perf_scheduler_check(enum qp_perf_scheduler kind, GError **error)
{
	return kind == QP_PERF_TRACEPOINTS ? qp_tracepoint_source_check(error)
					   : qp_switch_source_check(error);
}

struct qp_source *qp_perf_scheduler_create(enum qp_perf_scheduler kind, bool system_wide,
					   GError **error)
{
	struct qp_scheduler_source *source = kind == QP_PERF_TRACEPOINTS
						     ? qp_tracepoint_source_create(error)
						     : qp_switch_source_create(system_wide, error);
	if (!source)
		return NULL;
	source->source.ops = &ops;
	return &source->source;
}

bool qp_perf_scheduler_start(struct qp_source *base, const struct qp_source_target *target,
			     GError **error)
{
	struct qp_scheduler_source *source = (struct qp_scheduler_source *)base;
	if (!source->open(source, target, error))
		return false;
	if (target->system_wide || !target->before_exec)
		qp_cpus_reveal_running_threads();
	return true;
}
