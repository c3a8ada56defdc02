/* Turns what was drained into qprof_packed:* tracepoints. */
#pragma once
#include <glib.h>

#include "tracepoints/packed/blocks.h"

struct qp_emitter;

struct qp_emitter *qp_emitter_create(void);
void qp_emitter_destroy(struct qp_emitter *emitter);

/*
 * `bytes` may change at any moment. `rate` is the caller's to keep for the chunk. Several threads
 * may call this at once, while none calls anything else.
 */
void qp_emitter_batch(struct qp_emitter *emitter, const struct qp_batch_header *header,
		      const uint8_t *bytes, size_t size, uint64_t min_duration_ns, uint64_t *rate);
void qp_emitter_process(struct qp_emitter *emitter, const struct qp_process_block *process);

/* A function that the hooks could not name. */
struct qp_unnamed {
	uint64_t key, offset;
};

/* The unnamed functions in the batches since the last call, each once; or NULL. */
GArray *qp_emitter_take_unnamed(struct qp_emitter *emitter);
/* The name is emitted by the next qp_emitter_emit_names(), and repeated like any other. */
void qp_emitter_add_name(struct qp_emitter *emitter, struct qp_unnamed function, const char *names);
void qp_emitter_emit_names(struct qp_emitter *emitter);

/* Emits nothing more, until qp_emitter_emit_dropped() emits and returns the count of events. */
void qp_emitter_only_count(struct qp_emitter *emitter);
uint64_t qp_emitter_emit_dropped(struct qp_emitter *emitter);

/* Only the first binaries: little enough to send often, and enough to name a trimmed trace. */
void qp_emitter_repeat_modules(struct qp_emitter *emitter);
/* All the definitions that have passed through, once each. */
void qp_emitter_repeat_definitions(struct qp_emitter *emitter);
