/* Reads the entries of a qprof_perf:* event. */
#pragma once
#include "analyzer/input/dialect.h"
#include "tracepoints/perf/entries.h"

#define QP_PERF_BATCH_FIELDS { "format", "pid_ns", "checksum", "entries" }

struct qp_perf_batch {
	struct qp_model *model;
	uint64_t pid_ns;
	uint64_t clock_offset_ns;
	uint64_t emitted_ns; /* on the model's clock; no entry is later */
	struct qp_entry_reader reader;
};

/* For a handler with QP_PERF_BATCH_FIELDS. False, with a note, if the format is too new. */
bool qp_perf_batch_open(struct qp_perf_batch *batch, const struct qp_event *event);

/* Gives the entry, and a record with its time and CPU. At damage it leaves a note and ends. */
bool qp_perf_batch_next(struct qp_perf_batch *batch, struct qp_entry *entry,
			struct qp_record *record);

/* The end of a QP_ENTRY_LOSS. It also counts the loss. */
uint64_t qp_perf_batch_count_loss(struct qp_perf_batch *batch, const struct qp_entry *entry,
				  bool of_scheduler);

/* Adds the entries to the model. They are apart from their handlers for the fuzzer's sake. */
void qp_perf_read_scheduler(struct qp_perf_batch *batch);
void qp_perf_read_stacks(struct qp_perf_batch *batch, bool of_probes);
/* False unless the entry is of a page fault, time in the kernel or a CPU limit. */
bool qp_perf_fill_detail(struct qp_record *record, const struct qp_entry *entry);

static inline int32_t qp_perf_id(uint64_t value)
{
	return (int32_t)(value & INT32_MAX);
}
