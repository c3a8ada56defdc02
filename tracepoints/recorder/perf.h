/* The provider qprof_perf: batches of what the recorder read from perf events. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_perf

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/perf.h"

#if !defined(QP_PERF_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_PERF_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracepoints/one_write.h"
#include "tracepoints/perf/event.h"

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT_CLASS(qprof_perf, batch,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, format, QP_PERF_FORMAT)
		lttng_ust_field_integer(uint64_t, pid_ns, batch->pid_ns)
		lttng_ust_field_integer_hex(uint32_t, checksum, batch->checksum)
		QP_LONG_STRING(entries, batch->entries)))

/* From the source `perf`. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, scheduler,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))

/* From the source `bpf`. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, bpf,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))

/* What the recorder adds to any scheduler source: CPU limits and page faults. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, details,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))

/* From the source `perf-switch`. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, switches,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))

/* From --sample. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, samples,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))

/* From --probe. */
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof_perf, batch, qprof_perf, probes,
	LTTNG_UST_TP_ARGS(const struct qp_perf_batch_event *, batch))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
