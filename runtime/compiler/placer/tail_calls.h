/*
 * Nothing can see the end of a call that has become a jump. So each tail call gets a second form, a
 * plain call and a return, out of the way. The program takes it only when the site before the jump
 * comes back with the carry flag set, which an idle site never does.
 */
#pragma once
#include <stdio.h>

#include "runtime/compiler/placer/lines.h"

struct qp_tail_call {
	const char *instruction, *operand; /* of the plain call */
	unsigned argument_size;            /* on the stack */
};

/* `jump` follows its RTL, which begins after `first`. False if it cannot be made a plain call. */
bool qp_tail_call_read(const struct qp_line *first, const struct qp_line *jump,
		       struct qp_tail_call *call);

/* Each writes the call, in a frame of its own with a copy of the arguments, but not the return. */
void qp_tail_call_put_x86_64(const struct qp_tail_call *call, FILE *out);
void qp_tail_call_put_aarch64(const struct qp_tail_call *call, FILE *out);
