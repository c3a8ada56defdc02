/* What the two scheduler sources share. */
#pragma once
#include "runtime/recorder/perf/threads.h"

struct qp_scheduler_source {
	struct qp_source source;
	struct qp_rings *rings;
	struct qp_batch batch;
	struct qp_known_threads threads;
	/* Makes the rings and opens the events. */
	bool (*open)(struct qp_scheduler_source *source, const struct qp_source_target *target,
		     GError **error);
	/* It is given the source. Losses are handled before it sees them. */
	qp_perf_handler *handle;
	void (*deinit)(struct qp_scheduler_source *source); /* optional */
};

/* Each makes its own kind of source, which starts with the common part. */
bool qp_tracepoint_source_check(GError **error);
struct qp_scheduler_source *qp_tracepoint_source_create(GError **error);
bool qp_switch_source_check(GError **error);
struct qp_scheduler_source *qp_switch_source_create(void);
