/*
 * A site is switched by its first byte alone. The other bytes change only while that byte keeps
 * them from being run as an instruction of their own.
 *
 *                      as built           off                   on
 *   GCC, entry or tail 0F 1F 44 00 00     A9 rel32 (test)       E8 rel32 (call)
 *   Clang, entry       0F 1F 44 00 08     A9 rel32 (test)       E8 rel32 (call)
 *   a return           C3 ...             C3 rel32 C3           E9 rel32 C3 (jmp)
 *   XRay, entry        EB 09 ...          EB 09 E8 rel32 nop    A8 09 (test) E8 rel32 nop
 *   XRay, tail         EB 09 ...          EB 09 E9 rel32        A8 09 (test) E9 rel32 (jmp)
 *
 * LLVM before 19 puts a sled between a conditional tail call and the flags that it reads. That one
 * is turned on by the opposite branch, 7x 09, so it reaches its stub only if the call is made.
 *
 * An exit does not come back to its function. The unwinding rules there still place the caller's
 * registers in the red zone, which the stub overwrites, and a signal handler may follow them.
 *
 * What follows a call is never taken back, since a thread may yet return to it.
 */
#include <string.h>

#include "tracepoints/sites/site.h"

#if defined(__x86_64__)

#define CALL_SIZE 5
#define NOTRACK_PREFIX 0x3e
#define THREAD_PREFIX 0x64

enum shape {
	NO_OP,
	RETURN,
	SLED,
	LLVM_NO_OP,
	TAIL_SLED,
};

static const struct form {
	uint8_t size, call_offset;
	uint8_t built[CALL_SIZE], off; /* that is only the first byte */
	uint8_t on[QP_SITE_MAX_SIZE];
} forms[] = {
	[NO_OP] = { 5, 0, { 0x0f, 0x1f, 0x44, 0x00, 0x00 }, 0xa9, { 0xe8 } },
	[LLVM_NO_OP] = { 5, 0, { 0x0f, 0x1f, 0x44, 0x00, 0x08 }, 0xa9, { 0xe8 } },
	[RETURN] = { 6, 0, { 0xc3 }, 0xc3, { 0xe9, 0, 0, 0, 0, 0xc3 } },
	[SLED] = { 11, 2, { 0xeb }, 0xeb, { 0xa8, 9, 0xe8, 0, 0, 0, 0, 0x0f, 0x1f, 0x40, 0x00 } },
	[TAIL_SLED] = { 11, 2, { 0xeb }, 0xeb, { 0xa8, 9, 0xe9, 0, 0, 0, 0, 0x0f, 0x1f, 0x40, 0 } },
};

static const uint8_t breakpoint = 0xcc;

static bool is_no_op(const struct qp_site *site)
{
	return site->shape == NO_OP || site->shape == LLVM_NO_OP;
}

/* The size of a direct jump, with the distance from its end, or 0 for any other instruction. */
static int read_jump(const uint8_t *code, size_t room, int32_t *distance)
{
	if (room >= 2 && (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)) {
		*distance = code[1] - (code[1] & 0x80) * 2;
		return 2;
	}
	size_t size = room >= 5 && code[0] == 0xe9                               ? 5
		      : room >= 6 && code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 6
										 : 0;
	if (size)
		memcpy(distance, code + size - sizeof(*distance), sizeof(*distance));
	return (int)size;
}

/* Where an indirect jump's opcode lies, after the prefixes notrack, %fs and REX, or -1. */
static int find_indirect_jump(const uint8_t *code, size_t room)
{
	size_t at = 0;
	while (at < 2 && at < room && (code[at] == NOTRACK_PREFIX || code[at] == THREAD_PREFIX))
		at++;
	at += at < room && (code[at] & 0xf0) == 0x40;
	return at + 2 <= room && code[at] == 0xff && (code[at + 1] & 0x38) == 0x20 ? (int)at : -1;
}

static bool recognize_tail(struct qp_site *site, const uint8_t *jump, size_t room)
{
	int32_t distance;
	int size = read_jump(jump, room, &distance);
	if (size && jump[0] != 0xeb && jump[0] != 0xe9)
		site->on = 0x70 | ((jump[size == 6] & 0x0f) ^ 1);
	site->kind = QP_SITE_JUMP_OR_CALL;
	return size || find_indirect_jump(jump, room) >= 0;
}

static enum shape shape_of(const struct qp_site *site, bool is_xray, const uint8_t *code)
{
	if (site->kind == QP_SITE_RETURN)
		return RETURN;
	if (!is_xray)
		return NO_OP;
	if (site->kind != QP_SITE_ENTRY)
		return TAIL_SLED;
	return code[1] == forms[SLED].on[1] ? SLED : LLVM_NO_OP;
}

bool qp_site_recognize(struct qp_site *site, bool is_xray, const uint8_t *code, size_t room)
{
	if (room < CALL_SIZE)
		return false;
	site->shape = shape_of(site, is_xray, code);
	const struct form *form = &forms[site->shape];
	site->size = form->size;
	site->on = form->on[0];
	if (room < form->size || (code[0] != form->built[0] && code[0] != breakpoint))
		return false;
	if (is_no_op(site))
		return memcmp(code + 1, form->built + 1, CALL_SIZE - 1) == 0;
	if (site->shape == TAIL_SLED && !recognize_tail(site, code + form->size, room - form->size))
		return false;
	return site->shape == RETURN || code[1] == form->on[1];
}

bool qp_site_may_stand_alone(const struct qp_site *entry, const uint8_t *code, size_t room)
{
	return entry->shape != LLVM_NO_OP ||
	       (room / 2 >= CALL_SIZE &&
		memcmp(code + CALL_SIZE + 1, forms[LLVM_NO_OP].built + 1, CALL_SIZE - 1) == 0);
}

bool qp_site_is_tail_sled(const struct qp_site *site)
{
	return site->shape == TAIL_SLED;
}

uint64_t qp_site_tail_target(const struct qp_site *site, const uint8_t *code)
{
	int32_t distance;
	int size = read_jump(code + site->size, SIZE_MAX, &distance);
	return size ? site->address + site->size + size + distance : 0;
}

size_t qp_site_write_target_push(const struct qp_site *site, const uint8_t *code, uint8_t *push)
{
	const uint8_t *jump = code + site->size;
	jump += *jump == NOTRACK_PREFIX;
	int opcode = find_indirect_jump(jump, SIZE_MAX);
	if (opcode < 0)
		return 0;
	unsigned mode = jump[opcode + 1] >> 6, base = jump[opcode + 1] & 7;
	bool is_relative = mode == 0 && base == 5, has_index = mode != 3 && base == 4;
	bool lacks_base = mode == 0 && has_index && (jump[opcode + 2] & 7) == 5;
	size_t size = opcode + 2 + has_index + (mode == 1) +
		      (mode == 2 || is_relative || lacks_base ? sizeof(int32_t) : 0);
	memcpy(push, jump, size);
	/* Only this bit tells `push` from `jmp`. */
	push[opcode + 1] |= 0x10;
	if (!is_relative)
		return size;
	int32_t distance;
	memcpy(&distance, jump + opcode + 2, sizeof(distance));
	if (__builtin_add_overflow(distance, (intptr_t)jump - (intptr_t)push, &distance))
		return 0;
	memcpy(push + opcode + 2, &distance, sizeof(distance));
	return size;
}

bool qp_site_is_well_formed(const struct qp_site *site)
{
	return site->shape <= TAIL_SLED && site->size == forms[site->shape].size && site->on;
}

static bool write_first(struct qp_site_write *write, const uint8_t *present, uint8_t byte)
{
	*write = (struct qp_site_write){ 0, 1, { byte } };
	return present[0] != byte;
}

static bool write_rest(struct qp_site_write *write, const uint8_t *present, const uint8_t *wanted,
		       uint8_t size)
{
	*write = (struct qp_site_write){ .offset = 1, .size = size - 1 };
	memcpy(write->bytes, wanted + 1, write->size);
	return memcmp(present + 1, wanted + 1, write->size) != 0;
}

bool qp_site_next_write(const struct qp_site *site, enum qp_site_goal goal, const uint8_t *present,
			struct qp_site_write *write)
{
	const struct form *form = &forms[site->shape];
	bool is_on = present[0] == site->on, is_off = present[0] == form->off;
	if (is_on)
		return goal != QP_SITE_ON && write_first(write, present, form->off);
	if (goal == QP_SITE_AS_BUILT)
		return is_off && is_no_op(site) &&
		       (write_rest(write, present, form->built, CALL_SIZE) ||
			write_first(write, present, form->built[0]));
	if (goal == QP_SITE_OFF)
		return false;
	if (!is_off)
		return present[0] == form->built[0] && write_first(write, present, form->off);

	uint8_t on[QP_SITE_MAX_SIZE];
	int32_t distance = site->stub - form->call_offset - CALL_SIZE;
	memcpy(on, form->on, sizeof(on));
	memcpy(on + form->call_offset + 1, &distance, sizeof(distance));
	return write_rest(write, present, on, form->size) || write_first(write, present, site->on);
}

bool qp_site_may_be_in_loop(const struct qp_site *entry, const uint8_t *code, size_t size)
{
	const int64_t offset = (int64_t)(entry->address - entry->function);
	for (int64_t at = offset + entry->size; entry->shape == SLED && at + 6 <= (int64_t)size;
	     at++) {
		int32_t distance;
		int jump_size = read_jump(code + at, size - at, &distance);
		if (!jump_size)
			continue;
		int64_t target = at + jump_size + distance;
		/* A byte of padding may lie between the loop's label and the sled. */
		if (target == offset || target == offset - 1)
			return true;
	}
	return false;
}

#endif
