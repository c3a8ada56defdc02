/* Writes stacks as entries. Within a batch, stacks share the frames that they start with. */
#pragma once
#include "runtime/recorder/perf/batch.h"
#include "runtime/recorder/stacks/unwinder.h"

struct qp_stack_writer {
	struct qp_batch batch;
	uint64_t batch_number;        /* of the batch that the tables describe */
	GHashTable *modules, *frames; /* what it defines, to the number that it has there */
};

void qp_stack_writer_init(struct qp_stack_writer *writer, enum qp_batch_event event);
void qp_stack_writer_deinit(struct qp_stack_writer *writer);

/* Defines the frames, which are innermost first, and returns the innermost one's number. */
uint64_t qp_stack_writer_add(struct qp_stack_writer *writer, const struct qp_perf_record *record,
			     const struct qp_unwound_frame *frames, size_t depth);
