/* Rewrites packed bytes so that short calls are counted together, not recorded one by one. */
#pragma once
#include "tracepoints/packed/format.h"

#define QP_FOLD_MAX_SIZE (256 * 1024)
#define QP_FOLD_MAX_DEPTH 4096

/* Working memory, which starts out zeroed. */
struct qp_fold {
	uint8_t output[QP_FOLD_MAX_SIZE + 4 * QP_PACKED_RECORD_ROOM];

	/* The rest is private. */
	uint8_t is_short[QP_FOLD_MAX_SIZE]; /* by the offset of a call's entry */
	struct qp_fold_frame {
		uint64_t begin, callees;
		uint32_t offset, slot;
	} frames[QP_FOLD_MAX_DEPTH];
	struct qp_fold_tally {
		uint64_t calls, sum, least, most, total, self;
		uint64_t excluded, callees; /* the calls that these made themselves */
		uint32_t open;
	} tallies[QP_PACKED_SLOTS];
	uint16_t tallied[QP_PACKED_SLOTS];
};

/*
 * Folds the calls that begin and end in `bytes` and last less than `min_ns`, into `fold->output`.
 * `*rate` carries the clock's rate from one part of a chunk to the next. Returns the new size, or
 * 0 if that would be no smaller or the bytes are not well-formed.
 */
size_t qp_fold(struct qp_fold *fold, const uint8_t *bytes, size_t size, uint64_t min_ns,
	       uint64_t *rate);
