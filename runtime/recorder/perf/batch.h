/* Gathers entries and emits them as qprof_perf:* events, each of which can be read alone. */
#pragma once
#include "tracepoints/perf/entries.h"

enum qp_batch_event {
	QP_BATCH_SCHEDULER,
	QP_BATCH_BPF,
	QP_BATCH_DETAILS,
	QP_BATCH_SWITCHES,
	QP_BATCH_SAMPLES,
	QP_BATCH_PROBES,
};

struct qp_batch {
	enum qp_batch_event event;
	uint64_t pid_ns;
	uint64_t number; /* from 1. Each batch must define what its entries refer to. */
	uint64_t time_ns;
	GString *entries;
};

void qp_batch_init(struct qp_batch *batch, enum qp_batch_event event, uint64_t pid_ns);
void qp_batch_deinit(struct qp_batch *batch);

void qp_batch_add(struct qp_batch *batch, const struct qp_entry *entry);
void qp_batch_emit(struct qp_batch *batch);
/* Call it between groups of entries that belong together. */
void qp_batch_emit_if_full(struct qp_batch *batch);

/* Adds an entry, with its values, at the time and on the CPU of a struct qp_perf_record. */
#define QP_BATCH_ADD(batch, record, entry_kind, entry_text, ...)                                   \
	qp_batch_add(batch, &(struct qp_entry){ entry_kind,                                        \
						(record)->cpu,                                     \
						(record)->time_ns,                                 \
						{ __VA_ARGS__ },                                   \
						entry_text })
