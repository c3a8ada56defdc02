/* What the two scheduler sources share. */
#pragma once
#include "runtime/recorder/perf/threads.h"

struct qp_scheduler_source {
	struct qp_source source;
	struct qp_rings *rings;
	struct qp_batch batch;
	struct qp_known_threads threads;
	/* Opens the events. */
	bool (*open)(struct qp_scheduler_source *source, const struct qp_source_target *target,
		     GError **error);
	/* Turns the rings' records into entries of the batch. */
	void (*read)(struct qp_scheduler_source *source);
	void (*deinit)(struct qp_scheduler_source *source); /* optional */
};

/* Adds an entry for a PERF_RECORD_LOST. */
void qp_scheduler_source_add_loss(struct qp_scheduler_source *source,
				  const struct qp_perf_record *record);

/* Each makes its own kind of source, which starts with the common part. */
bool qp_tracepoint_source_check(GError **error);
struct qp_scheduler_source *qp_tracepoint_source_create(GError **error);
bool qp_switch_source_check(GError **error);
struct qp_scheduler_source *qp_switch_source_create(bool system_wide, GError **error);
