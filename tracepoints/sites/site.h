/*
 * One patchable site, and the writes that turn it on and off while other threads run it. This only
 * computes, so the process and a recorder can both patch with it.
 *
 * The next write follows from the site's present bytes alone, and each write leaves it fit to run.
 * So a writer may be killed, or the process may fork, between any two.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracepoints/sites/lists.h"

/* No site is longer, and no goal needs more writes. */
#define QP_SITE_MAX_SIZE 11
#define QP_SITE_MAX_WRITES 4

struct qp_site {
	uint64_t address;
	uint64_t function; /* its symbol's address */
	int32_t stub;      /* what it calls when it is on, from `address` */
	uint8_t kind;      /* an enum qp_site_kind */
	uint8_t shape;
	uint8_t size; /* how many of its bytes matter */
	uint8_t on;   /* x86-64: its first byte when it is on */
};

/* endbr64, which comes before an entry's site. */
#define QP_LANDING_PAD "\xf3\x0f\x1e\xfa"

enum qp_site_goal {
	QP_SITE_ON,
	/* Takes one write and no barrier. So does the way back, once it has been on. */
	QP_SITE_OFF,
	/* Off, and running the very instruction that it was built with. */
	QP_SITE_AS_BUILT,
};

struct qp_site_write {
	uint8_t offset, size;
	uint8_t bytes[QP_SITE_MAX_SIZE];
};

/*
 * Sets the shape and the size, given the address and the kind. `code` has `room` bytes. False if
 * they are no site that can be patched. A tail sled's kind becomes QP_SITE_JUMP_OR_CALL.
 */
bool qp_site_recognize(struct qp_site *site, bool is_xray, const uint8_t *code, size_t room);

/*
 * Whether an entry with no exits is that of a function that never returns. Clang also gives its
 * no-op to a function that XRay leaves out, but then no second one follows.
 */
bool qp_site_may_stand_alone(const struct qp_site *entry, const uint8_t *code, size_t room);

/* Such a site jumps to its stub, which makes the tail call for it. */
bool qp_site_is_tail_sled(const struct qp_site *site);
/* Where a tail sled's jump leads, or 0 if it is indirect. `code` begins with the site. */
uint64_t qp_site_tail_target(const struct qp_site *site, const uint8_t *code);
/*
 * x86-64: for an indirect jump, this writes an instruction of at most 10 bytes that pushes its
 * target. Returns its size, or 0. `code` is the site itself, and no copy.
 */
size_t qp_site_write_target_push(const struct qp_site *site, const uint8_t *code, uint8_t *push);

/* For a site that was read from another process. */
bool qp_site_is_well_formed(const struct qp_site *site);

/*
 * False once the goal is reached, and while a debugger has a breakpoint on the site. Between two
 * writes to one site, every CPU that runs the process must serialize. On x86-64 a write need not be
 * atomic; on AArch64 it is one aligned word.
 */
bool qp_site_next_write(const struct qp_site *site, enum qp_site_goal goal, const uint8_t *present,
			struct qp_site_write *write);

/*
 * Where a function begins with a loop, LLVM puts the entry's site inside it. `code` is the
 * function's first `size` bytes. This looks for a branch back to the site, and may take other bytes
 * for one.
 */
bool qp_site_may_be_in_loop(const struct qp_site *entry, const uint8_t *code, size_t size);
