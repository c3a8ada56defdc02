/* The sources of scheduler events, and which of them works here. */
#pragma once
#include "runtime/recorder/source.h"

/* Best first. */
enum qp_scheduler_source {
	QP_SOURCE_AUTO,
	QP_SOURCE_LTTNG,
	QP_SOURCE_BPF,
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
/* What `auto` tries next. */
enum qp_scheduler_source qp_scheduler_next(enum qp_scheduler_source source, bool system_wide);

/*
 * The slow part, which can be done while LTTng starts. Nothing is recorded yet. `created` is NULL
 * if the source is not one that the recorder drains.
 */
bool qp_scheduler_create(enum qp_scheduler_source source, bool system_wide,
			 struct qp_source **created, GError **error);
/* Once the LTTng session runs, and before any drain. */
bool qp_scheduler_start(enum qp_scheduler_source source, struct qp_source *created,
			const struct qp_source_target *target, GError **error);
