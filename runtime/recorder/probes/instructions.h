/* Decodes a function's machine code, as far as the choice of where to put probes needs it. */
#pragma once
#include "runtime/recorder/stacks/code_files.h"

enum qp_instruction_kind {
	QP_INSTRUCTION_PLAIN,
	QP_INSTRUCTION_CALL,
	QP_INSTRUCTION_RETURN,
	QP_INSTRUCTION_JUMP,
	QP_INSTRUCTION_BRANCH, /* a conditional jump */
	QP_INSTRUCTION_SWITCH, /* an indirect jump through a table of the function's own labels */
	QP_INSTRUCTION_TRAP,
};

struct qp_instruction {
	enum qp_instruction_kind kind;
	uint64_t offset, length;
	uint64_t target;    /* of a call or a jump; 0 if it is indirect */
	uint64_t reference; /* an address that it reads or takes, or 0 */
	uint64_t constant;  /* a number that may be an address too, or 0 */
	bool may_use_stack; /* otherwise than by returning */
	bool is_probeable;  /* the kernel can put a probe on it */
};

/* False if there is no instruction that we know at the offset. */
bool qp_instruction_read(const struct qp_code_file *file, uint64_t offset,
			 struct qp_instruction *instruction);

/*
 * Of struct qp_instruction. A probe overwrites a byte of the program, so the result is NULL on
 * any sign that the range holds data, or was decoded out of step.
 */
GArray *qp_instructions_read(const struct qp_code_file *file, struct qp_extent function);
