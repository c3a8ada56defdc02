/* The provider qprof_packed: function events in batches. See docs/trace-format.md. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_packed

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/packed.h"

#if !defined(QP_PACKED_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_PACKED_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracepoints/one_write.h"
#include "tracepoints/packed/blocks.h"

// clang-format off
/* `size` is how far the stream's position moves; folding makes `data` shorter than that. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_packed, batch,
	LTTNG_UST_TP_ARGS(const struct qp_batch_header *, header, uint32_t, size,
			  uint32_t, checksum, const char *, data),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_PACKED_VERSION)
		lttng_ust_field_integer(int32_t, pid, header->pid)
		lttng_ust_field_integer(int32_t, tid, header->tid)
		lttng_ust_field_integer(uint64_t, pid_ns, header->pid_ns)
		lttng_ust_field_string(name, header->name)
		lttng_ust_field_integer(int32_t, cpu, header->cpu)
		lttng_ust_field_integer(uint64_t, time, header->time_ns)
		lttng_ust_field_integer_hex(uint64_t, stream_key, header->stream)
		lttng_ust_field_integer(uint64_t, position, header->position)
		lttng_ust_field_integer(uint32_t, size, size)
		lttng_ust_field_integer_hex(uint32_t, flags, header->flags)
		lttng_ust_field_integer_hex(uint32_t, checksum, checksum)
		QP_LONG_STRING(data, data)))

/* The definitions of earlier batches, again. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_packed, definitions,
	LTTNG_UST_TP_ARGS(uint32_t, checksum, const char *, data),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_PACKED_VERSION)
		lttng_ust_field_integer_hex(uint32_t, checksum, checksum)
		QP_LONG_STRING(data, data)))

/* `lost_events` counts from the process's last such event. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_packed, process,
	LTTNG_UST_TP_ARGS(const struct qp_process_block *, process),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int32_t, pid, process->pid)
		lttng_ust_field_integer(uint64_t, pid_ns, process->pid_ns)
		lttng_ust_field_integer(uint64_t, time, process->time_ns)
		lttng_ust_field_integer(uint32_t, state, process->state)
		lttng_ust_field_integer(uint64_t, lost_events, process->lost_events)
		lttng_ust_field_integer(int32_t, status, process->status)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
