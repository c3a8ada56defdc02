/*
 * Gives the functions that were inlined at an instruction an offset each. One that also exists on
 * its own has that offset, so that it is one row. Any other has a number that no code has.
 */
#pragma once
#include "tracepoints/elf/lines.h"

struct qp_inlined;

struct qp_inlined_frame {
	uint64_t offset;
	uint64_t marked_offset; /* the one that it would have if it existed only inlined */
	struct qp_inlined_function function;
};

/* Both must outlive the result. */
struct qp_inlined *qp_inlined_create(struct qp_lines *lines, struct qp_binary *symbols);
void qp_inlined_destroy(struct qp_inlined *inlined); /* accepts NULL */

/* Of struct qp_inlined_frame, outermost first. Valid as long as `inlined`. */
const GArray *qp_inlined_borrow_frames(struct qp_inlined *inlined, uint64_t offset);
/* Whether the function exists only inlined. */
bool qp_offset_is_inlined(uint64_t offset);
