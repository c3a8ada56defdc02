/* qprof_timer:stretch, which does for a sampled thread what the `self` source does for others. */
#include "analyzer/input/dialect.h"
#include "tracepoints/recorder/timer_format.h"

enum {
	VERSION,
	PID,
	TID,
	PID_NS,
	NAME,
	BEGIN,
	STATES
};

static void on_stretch(const struct qp_event *event)
{
	if (!qp_event_is_readable(event, VERSION, QP_STRETCH_VERSION))
		return;
	struct qp_record record = {
		.time_ns = MIN((uint64_t)qp_event_integer(event, BEGIN) + event->clock_offset_ns,
			       event->time_ns),
		.kind = QP_RECORD_STEP,
		.cpu = QP_NO_CPU,
		.thread = { (int32_t)qp_event_integer(event, PID),
			    (int32_t)qp_event_integer(event, TID),
			    (uint64_t)qp_event_integer(event, PID_NS) },
		.name = qp_event_string(event, NAME, NULL),
		.single = { QP_STEP_STATE, .number = QP_UNKNOWN },
	};
	bool is_last = true;
	for (int state = QP_RUNNING; state < QP_UNKNOWN; state++) {
		uint64_t ns = (uint64_t)qp_event_integer(event, STATES + state);
		if (!ns)
			continue;
		is_last = false;
		record.single.number = (uint32_t)state;
		qp_model_add(event->model, &record);
		record.time_ns += MIN(ns, event->time_ns - record.time_ns);
	}
	/* The next stretch begins here. Without one, nothing more is known. */
	if (is_last)
		record.single.number = QP_UNKNOWN;
	qp_model_add(event->model, &record);
}

static const struct qp_handler handlers[] = {
	{ "qprof_timer:stretch", on_stretch,
	  .fields = { "version", "pid", "tid", "pid_ns", "name", "begin", "running_ns", "ready_ns",
		      "blocked_ns" } },
	{ 0 },
};

static const struct qp_dialect timer_dialect = { .handlers = handlers };
QP_DIALECT(timer_dialect);
