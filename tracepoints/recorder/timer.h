/* The provider qprof_timer: the states of threads that are sampled without perf. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_timer

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/timer.h"

#if !defined(QP_TIMER_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_TIMER_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracepoints/recorder/timer_format.h"

// clang-format off
/* One with no time at all ends a run of them: the thread is gone, or the recording is paused. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_timer, stretch,
	LTTNG_UST_TP_ARGS(const struct qp_stretch *, stretch),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_STRETCH_VERSION)
		lttng_ust_field_integer(int32_t, pid, stretch->pid)
		lttng_ust_field_integer(int32_t, tid, stretch->tid)
		lttng_ust_field_integer(uint64_t, pid_ns, stretch->pid_ns)
		lttng_ust_field_string(name, stretch->name)
		lttng_ust_field_integer(uint64_t, begin, stretch->begin_ns)
		lttng_ust_field_integer(uint64_t, running_ns, stretch->running_ns)
		lttng_ust_field_integer(uint64_t, ready_ns, stretch->ready_ns)
		lttng_ust_field_integer(uint64_t, blocked_ns, stretch->blocked_ns)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
