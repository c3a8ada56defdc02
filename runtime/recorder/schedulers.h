/* The sources of scheduler events, and which of them works here. */
#pragma once
#include "runtime/recorder/source.h"

/* Best first. */
enum qp_scheduler_source {
	QP_SOURCE_AUTO,
	QP_SOURCE_LTTNG,
	QP_SOURCE_PERF,
	QP_SOURCE_PERF_SWITCH,
	QP_SOURCE_SELF,
	QP_SOURCE_NONE,
};

bool qp_scheduler_parse(const char *name, enum qp_scheduler_source *source, GError **error);
const char *qp_scheduler_source_name(enum qp_scheduler_source source);
const char *qp_scheduler_gives(enum qp_scheduler_source source);

/* Quick. The error says why it cannot work here, and the command that would enable it. */
bool qp_scheduler_check(enum qp_scheduler_source source, GError **error);
/* The best after `lttng`. Appends a line to `reasons` for each that it passes over. */
enum qp_scheduler_source qp_scheduler_best_without_modules(bool system_wide, GString *reasons);

/* NULL if it is not one that the recorder drains; else qp_perf_scheduler_start() comes next. */
bool qp_scheduler_create(enum qp_scheduler_source source, struct qp_source **created,
			 GError **error);
