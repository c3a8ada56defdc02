/* The provider qprof_perf: batches of what the recorder read from perf events. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_perf

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/perf.h"

#if !defined(QP_PERF_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_PERF_TRACEPOINTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

// clang-format off
/* The entries' ids belong to the PID namespace `pid_ns`. */
LTTNG_UST_TRACEPOINT_EVENT_CLASS(qprof_perf, batch,
	LTTNG_UST_TP_ARGS(uint32_t, format, uint64_t, pid_ns, const char *, entries),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, format, format)
		lttng_ust_field_integer(uint64_t, pid_ns, pid_ns)
		lttng_ust_field_string(entries, entries)))

/* From the source `perf`. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, scheduler,
	LTTNG_UST_TP_ARGS(uint32_t, format, uint64_t, pid_ns, const char *, entries))

/* From the source `perf-switch`. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, switches,
	LTTNG_UST_TP_ARGS(uint32_t, format, uint64_t, pid_ns, const char *, entries))

/* From --sample. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, samples,
	LTTNG_UST_TP_ARGS(uint32_t, format, uint64_t, pid_ns, const char *, entries))

/* From --probe. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, probes,
	LTTNG_UST_TP_ARGS(uint32_t, format, uint64_t, pid_ns, const char *, entries))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
