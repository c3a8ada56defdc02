/* The provider qprof_recorder: what the recorder says of the recording itself. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof_recorder

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/recorder/recorder.h"

#if !defined(QP_RECORDER_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_RECORDER_TRACEPOINTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

#include "tracepoints/recorder/recorder_format.h"

// clang-format off
/* The first event, repeated for snapshots and late readers. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, recording,
	LTTNG_UST_TP_ARGS(const struct qp_recording_description *, it),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, format, QP_RECORDING_FORMAT)
		lttng_ust_field_string(version, QPROF_VERSION)
		lttng_ust_field_integer(uint64_t, recorder, it->recorder)
		lttng_ust_field_string(scheduler, it->scheduler)
		lttng_ust_field_string(command, it->command)
		lttng_ust_field_integer(uint8_t, flight_recorder, it->flight_recorder)))

/* All that happened up to `time`, on CLOCK_MONOTONIC, comes before this event. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, watermark,
	LTTNG_UST_TP_ARGS(uint64_t, recorder, uint64_t, time),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint64_t, recorder, recorder)
		lttng_ust_field_integer(uint64_t, time, time)))

/* A thread that ran before the recording did. `state` is the letter of /proc/PID/stat. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, thread,
	LTTNG_UST_TP_ARGS(int32_t, pid, int32_t, tid, uint64_t, pid_ns, const char *, name,
			  const char *, state, uint8_t, attached),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int32_t, pid, pid)
		lttng_ust_field_integer(int32_t, tid, tid)
		lttng_ust_field_integer(uint64_t, pid_ns, pid_ns)
		lttng_ust_field_string(name, name)
		lttng_ust_field_string(state, state)
		lttng_ust_field_integer(uint8_t, attached, attached)))

/* How a process that the recorder started ended. `signal` is 0 for an exit. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, program_end,
	LTTNG_UST_TP_ARGS(int32_t, pid, uint64_t, pid_ns, int32_t, signal, int32_t, status),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(int32_t, pid, pid)
		lttng_ust_field_integer(uint64_t, pid_ns, pid_ns)
		lttng_ust_field_integer(int32_t, signal, signal)
		lttng_ust_field_integer(int32_t, status, status)))

/* Something that a reader must know to trust the figures. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, note,
	LTTNG_UST_TP_ARGS(const char *, text),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(text, text)))

/* Why no function was recorded. It comes just before the end. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, no_calls,
	LTTNG_UST_TP_ARGS(uint8_t, has_threads, const char *, cause),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_array(uint8_t, tag, QP_NO_CALLS_TAG, sizeof(QP_NO_CALLS_TAG))
		lttng_ust_field_integer(uint8_t, has_threads, has_threads)
		lttng_ust_field_string(cause, cause)))

/* The last event. A recording without it was cut short. */
LTTNG_UST_TRACEPOINT_EVENT(qprof_recorder, end,
	LTTNG_UST_TP_ARGS(uint64_t, recorder),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint64_t, recorder, recorder)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
