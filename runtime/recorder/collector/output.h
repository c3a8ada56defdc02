/* Turns what was drained into qprof_packed:* tracepoints. */
#pragma once
#include <glib.h>

#include "tracepoints/packed/blocks.h"

struct qp_output;

struct qp_output *qp_output_create(void);
void qp_output_destroy(struct qp_output *output);

/* `bytes` may change at any moment. `rate` is the caller's to keep for the chunk. */
void qp_output_batch(struct qp_output *output, const struct qp_batch_header *header,
		     const uint8_t *bytes, size_t size, uint64_t min_duration_ns, uint64_t *rate);
void qp_output_process(const struct qp_process_block *process);
/* All the definitions that have passed through, once each. */
void qp_output_repeat_definitions(struct qp_output *output);
