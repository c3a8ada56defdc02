/* The provider qprof: one tracepoint for each event. See docs/trace-format.md. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER qprof

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/functions/events.h"

#if !defined(QP_FUNCTION_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define QP_FUNCTION_TRACEPOINTS_H

#include <lttng/tracepoint.h>

#include "tracepoints/functions/provider.h"
#include "tracepoints/one_write.h"
#include "tracepoints/packed/format.h"

// clang-format off
/* `recorder` is only for filters: it keeps two recordings on one daemon apart. */
#define QP_RECORDER_FIELD(origin) \
	lttng_ust_field_integer_nowrite(int32_t, recorder, (origin)->recorder)
#define QP_ORIGIN_FIELDS(origin)                                      \
	lttng_ust_field_integer(int32_t, pid, (origin)->pid)          \
	lttng_ust_field_integer(int32_t, tid, (origin)->tid)          \
	lttng_ust_field_integer(uint32_t, pid_ns, (origin)->pid_ns)   \
	QP_RECORDER_FIELD(origin)

LTTNG_UST_TRACEPOINT_EVENT_CLASS(qprof, function,
	LTTNG_UST_TP_ARGS(const struct qp_call_event *, call),
	LTTNG_UST_TP_FIELDS(QP_ONE_WRITE(
		lttng_ust_field_integer_hex(uint64_t, addr, call->address)
		lttng_ust_field_integer_hex(uint64_t, module, call->module)
		lttng_ust_field_integer_hex(uint32_t, offset, call->offset)
		lttng_ust_field_integer(uint32_t, depth, call->depth)
		lttng_ust_field_integer_hex(uint32_t, checksum, call->checksum)
		QP_ORIGIN_FIELDS(&call->origin),
		call, offsetof(struct qp_call_event, origin.recorder))))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof, function, qprof, func_entry,
	LTTNG_UST_TP_ARGS(const struct qp_call_event *, call))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof, function, qprof, func_exit,
	LTTNG_UST_TP_ARGS(const struct qp_call_event *, call))

LTTNG_UST_TRACEPOINT_EVENT_CLASS(qprof, block,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, uint32_t, depth),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(name, name)
		lttng_ust_field_integer(uint32_t, depth, depth)
		QP_ORIGIN_FIELDS(origin)))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof, block, qprof, block_begin,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, uint32_t, depth))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(qprof, block, qprof, block_end,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, uint32_t, depth))

LTTNG_UST_TRACEPOINT_EVENT(qprof, mark,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(name, name)
		QP_ORIGIN_FIELDS(origin)))

LTTNG_UST_TRACEPOINT_EVENT(qprof, counter,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, double, value),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(name, name)
		lttng_ust_field_float(double, value, value)
		QP_ORIGIN_FIELDS(origin)))

LTTNG_UST_TRACEPOINT_EVENT(qprof, tag_int,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, int64_t, value),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(name, name)
		lttng_ust_field_integer(int64_t, value, value)
		QP_ORIGIN_FIELDS(origin)))

LTTNG_UST_TRACEPOINT_EVENT(qprof, tag_text,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, const char *, text),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(name, name)
		lttng_ust_field_string(text, text)
		QP_ORIGIN_FIELDS(origin)))

/* This and the next two are repeated while the thread is active, for sessions that start late. */
LTTNG_UST_TRACEPOINT_EVENT(qprof, thread,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, const char *, name, uint32_t, flags),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_PACKED_VERSION)
		lttng_ust_field_string(name, name)
		lttng_ust_field_integer_hex(uint32_t, flags, flags)
		QP_ORIGIN_FIELDS(origin)))

LTTNG_UST_TRACEPOINT_EVENT(qprof, module,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, uint64_t, key, const char *, build_id,
			  const char *, path),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer_hex(uint64_t, module, key)
		lttng_ust_field_string(build_id, build_id)
		lttng_ust_field_string(path, path)
		QP_RECORDER_FIELD(origin)))

LTTNG_UST_TRACEPOINT_EVENT(qprof, symbol,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, uint64_t, key, uint64_t, offset,
			  const char *, name),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer_hex(uint64_t, module, key)
		lttng_ust_field_integer_hex(uint64_t, offset, offset)
		lttng_ust_field_string(name, name)
		QP_RECORDER_FIELD(origin)))

/* Stacks, jumps, fibers and waits, in the packed encoding, all at the event's time. */
LTTNG_UST_TRACEPOINT_EVENT(qprof, records,
	LTTNG_UST_TP_ARGS(const struct qp_origin *, origin, uint32_t, flags, const char *, data),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint8_t, version, QP_PACKED_VERSION)
		lttng_ust_field_integer_hex(uint32_t, flags, flags)
		lttng_ust_field_string(data, data)
		QP_ORIGIN_FIELDS(origin)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
