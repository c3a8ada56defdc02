/* Decodes x86-64 only. On AArch64, a frame that needs the frame pointer has no fixed size. */
#include "runtime/recorder/stacks/prologue.h"

#include <dwarf.h>
#include <libelf.h>

#define PROLOGUE_BYTES 48
#define GENERAL_REGISTERS 16
#define FRAME_RECORD_BYTES 16 /* the return address and the caller's frame pointer */

/* The operand of the first `sub $N, %rsp`. */
static uint64_t locals_size(const struct qp_code_file *file, const struct qp_code_place *place)
{
	uint64_t in_file;
	unsigned char bytes[PROLOGUE_BYTES];
	size_t size = MIN(place->offset - place->function, sizeof(bytes));
	if (!qp_binary_file_offset(file->binary, place->function, &in_file) ||
	    !qp_binary_read(file->binary, in_file, bytes, size))
		return 0;
	for (size_t i = 0; i + 4 <= size; i++) {
		const unsigned char *code = bytes + i;
		if (memcmp(code, "\x48\x83\xec", 3) == 0)
			return code[3];
		if (memcmp(code, "\x48\x81\xec", 3) == 0 && i + 6 <= size)
			return code[3] | code[4] << 8 | code[5] << 16;
	}
	return 0;
}

static uint64_t saved_registers_size(Dwarf_Frame *rules)
{
	uint64_t deepest = FRAME_RECORD_BYTES;
	for (int number = 0; number < GENERAL_REGISTERS; number++) {
		Dwarf_Op space[3], *ops;
		size_t count;
		if (dwarf_frame_register(rules, number, space, &ops, &count) == 0 && count == 2 &&
		    ops[1].atom == DW_OP_plus_uconst)
			deepest = MAX(deepest, -ops[1].number);
	}
	return deepest - FRAME_RECORD_BYTES;
}

uint64_t qp_prologue_frame_size(const struct qp_code_file *file, const struct qp_code_place *place)
{
	return locals_size(file, place) + saved_registers_size(place->rules);
}
