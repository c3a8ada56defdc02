/* The scheduler sources `perf` and `perf-switch`. */
#pragma once
#include "runtime/recorder/source.h"

enum qp_perf_scheduler {
	QP_PERF_TRACEPOINTS,
	QP_PERF_SWITCHES
};

/* Quick. The error says why the source cannot work here, and the command that would enable it. */
bool qp_perf_scheduler_check(enum qp_perf_scheduler kind, GError **error);

/* The slow part, which can be done while LTTng starts. Nothing is recorded yet. */
struct qp_source *qp_perf_scheduler_create(enum qp_perf_scheduler kind, bool system_wide,
					   GError **error);
/* Once the LTTng session runs, and before any drain. */
bool qp_perf_scheduler_start(struct qp_source *source, const struct qp_source_target *target,
			     GError **error);
