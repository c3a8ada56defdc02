/* qprof_counts:added, which reaches back to the start of a program under QCONN_PROFILER. */
#include "analyzer/model/untimed_calls.h"

#include "analyzer/input/dialect.h"
#include "tracepoints/recorder/counts_format.h"

enum {
	VERSION,
	PID,
	PID_NS,
	FUNCTION,
	CALLER = FUNCTION + 3,
	CALLS = CALLER + 3,
	SAMPLES,
	RUNNING
};

static uint64_t number(const struct qp_event *event, int field)
{
	return (uint64_t)qp_event_integer(event, field);
}

/* From a module, an offset and an address, in that order. */
static struct qp_function *function_in(const struct qp_event *event, int first)
{
	struct qp_functions *functions = qp_model_functions(event->model);
	uint64_t key = number(event, first);
	return qp_functions_code(functions, key ? qp_functions_module(functions, key) : NULL,
				 number(event, first + 1), number(event, first + 2));
}

static void on_added(const struct qp_event *event)
{
	if (!qp_event_is_readable(event, VERSION, QP_ADDED_COUNTS_VERSION))
		return;
	struct qp_counted counted = {
		.process = { (int32_t)number(event, PID), .pid_ns = number(event, PID_NS) },
		.time_ns = event->time_ns,
		.function = function_in(event, FUNCTION),
		.caller = number(event, CALLER + 2) ? function_in(event, CALLER) : NULL,
		.calls = number(event, CALLS),
		.samples = number(event, SAMPLES),
		.self.ns[QP_RUNNING] = number(event, RUNNING),
	};
	qp_model_add_counted(event->model, &counted);
}

static const struct qp_handler handlers[] = {
	{ "qprof_counts:added", on_added,
	  .fields = { "version", "pid", "pid_ns", "module", "offset", "address", "caller_module",
		      "caller_offset", "caller_address", "calls", "samples", "running_ns" } },
	{ 0 },
};

static const struct qp_dialect counts_dialect = { .handlers = handlers };
QP_DIALECT(counts_dialect);
