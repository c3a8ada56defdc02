/* The events that filter.qprof.correlate emits. */
#pragma once
#include <babeltrace2/babeltrace.h>

#include "analyzer/model/observer.h"
#include "analyzer/symbols/symbolizer.h"

enum qp_result_kind {
	QP_RESULT_CALL,
	QP_RESULT_STATE,
	QP_RESULT_MIGRATION,
	QP_RESULT_KINDS
};

/* A result of the model, kept until it can be emitted in order of time. */
struct qp_result {
	uint64_t time_ns;
	enum qp_result_kind kind;
	const char *host;
	union {
		struct {
			struct qp_call figures; /* with a copy of its tags */
			uint64_t count;
		} call;
		struct qp_span state; /* without its wake */
		struct qp_migration migration;
	};
};

/* One stream, with a clock of nanoseconds since the epoch. The caller puts it. */
bt_stream *qp_results_create_stream(bt_self_component *component);

bt_message *qp_result_to_message(const struct qp_result *result, bt_self_message_iterator *iterator,
				 const bt_packet *packet, struct qp_symbolizer *symbolizer);
