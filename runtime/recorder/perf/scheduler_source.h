/* What the two scheduler sources share. */
#pragma once
#include "runtime/recorder/perf/threads.h"

struct qp_scheduler_source {
	struct qp_source source;
	struct qp_rings *rings;
	struct qp_batch batch;
	struct qp_known_threads threads;
	/* Both are given the source. Losses are handled before `handle` sees them. */
	qp_perf_handler *handle;
	void (*deinit)(struct qp_scheduler_source *source); /* optional */
};

/* Each fills in its own kind of source, which starts with the common part, even if it fails. */
bool qp_tracepoint_source_check(GError **error);
bool qp_tracepoint_source_open(struct qp_scheduler_source **source,
			       const struct qp_source_target *target, GError **error);
bool qp_switch_source_check(GError **error);
bool qp_switch_source_open(struct qp_scheduler_source **source,
			   const struct qp_source_target *target, GError **error);
