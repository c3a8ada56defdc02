/* The provider qprof_counts: what a process under QCONN_PROFILER counted outside the trace. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_counts

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/counts_provider.h"

#if !defined(QP_COUNTS_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_COUNTS_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracepoints/recorder/counts_format.h"

// clang-format off
/* Each event adds to the earlier ones. qprof_packed:definitions has the names. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_counts, added,
	LTTNG_UST_TP_ARGS(const struct qp_added_counts *, added),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_ADDED_COUNTS_VERSION)
		lttng_ust_field_integer(int32_t, pid, added->pid)
		lttng_ust_field_integer(uint64_t, pid_ns, added->pid_ns)
		lttng_ust_field_integer_hex(uint64_t, module, added->function.module)
		lttng_ust_field_integer_hex(uint64_t, offset, added->function.offset)
		lttng_ust_field_integer_hex(uint64_t, address, added->function.address)
		lttng_ust_field_integer_hex(uint64_t, caller_module, added->caller.module)
		lttng_ust_field_integer_hex(uint64_t, caller_offset, added->caller.offset)
		lttng_ust_field_integer_hex(uint64_t, caller_address, added->caller.address)
		lttng_ust_field_integer(uint64_t, calls, added->calls)
		lttng_ust_field_integer(uint64_t, samples, added->samples)
		lttng_ust_field_integer(uint64_t, running_ns, added->running_ns)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
