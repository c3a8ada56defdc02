/*
 * A site is switched by its first byte alone. The other bytes change only while that byte keeps
 * them from being run as an instruction of their own.
 *
 *                      as built           off                   on
 *   GCC, entry or tail 0F 1F 44 00 00     A9 rel32 (test)       E8 rel32 (call)
 *   a return           C3 ...             C3 rel32 C3           E8 rel32 C3
 *   XRay, other sites  EB 09 ...          EB 09 E8 rel32 nop    A8 09 (test) E8 rel32 nop
 *
 * What follows a call is never taken back, since a thread may yet return to it.
 */
#include <string.h>

#include "tracepoints/sites/site.h"

#if defined(__x86_64__)

#define CALL_SIZE 5

enum shape {
	NO_OP,
	RETURN,
	SLED,
};

static const struct form {
	uint8_t size, call_offset;
	uint8_t built, off; /* the first byte */
	uint8_t on[QP_SITE_MAX_SIZE];
} forms[] = {
	[NO_OP] = { 5, 0, 0x0f, 0xa9, { 0xe8 } },
	[RETURN] = { 6, 0, 0xc3, 0xc3, { 0xe8, 0, 0, 0, 0, 0xc3 } },
	[SLED] = { 11, 2, 0xeb, 0xeb, { 0xa8, 0x09, 0xe8, 0, 0, 0, 0, 0x0f, 0x1f, 0x40, 0x00 } },
};

static const uint8_t no_op[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
static const uint8_t breakpoint = 0xcc;

static bool is_conditional_jump(const uint8_t *code)
{
	return (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
}

bool qp_site_recognize(struct qp_site *site, bool is_xray, const uint8_t *code, size_t room)
{
	site->shape = site->kind == QP_SITE_RETURN ? RETURN : is_xray ? SLED : NO_OP;
	const struct form *form = &forms[site->shape];
	site->size = form->size;
	if (room < form->size || (code[0] != form->built && code[0] != breakpoint))
		return false;
	if (site->shape == NO_OP)
		return memcmp(code + 1, no_op + 1, sizeof(no_op) - 1) == 0;
	/* LLVM before 19 puts a sled between a conditional tail call and the flags that it reads.
	 */
	if (site->shape == SLED && site->kind == QP_SITE_TAIL_CALL &&
	    (room < form->size + 2U || is_conditional_jump(code + form->size)))
		return false;
	return site->shape == RETURN || code[1] == form->on[1];
}

bool qp_site_is_well_formed(const struct qp_site *site)
{
	return site->shape <= SLED && site->size == forms[site->shape].size;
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
	bool is_on = present[0] == form->on[0], is_off = present[0] == form->off;
	if (is_on)
		return goal != QP_SITE_ON && write_first(write, present, form->off);
	if (goal == QP_SITE_AS_BUILT)
		return is_off && site->shape == NO_OP &&
		       (write_rest(write, present, no_op, sizeof(no_op)) ||
			write_first(write, present, form->built));
	if (goal == QP_SITE_OFF)
		return false;
	if (!is_off)
		return present[0] == form->built && write_first(write, present, form->off);

	uint8_t on[QP_SITE_MAX_SIZE];
	int32_t distance = site->stub - form->call_offset - CALL_SIZE;
	memcpy(on, form->on, sizeof(on));
	memcpy(on + form->call_offset + 1, &distance, sizeof(distance));
	return write_rest(write, present, on, form->size) || write_first(write, present, on[0]);
}

bool qp_site_may_be_in_loop(const struct qp_site *entry, const uint8_t *code, size_t size)
{
	const int64_t offset = (int64_t)(entry->address - entry->function);
	for (int64_t at = offset + entry->size; entry->shape == SLED && at + 6 <= (int64_t)size;
	     at++) {
		int32_t distance;
		int64_t target;
		if (code[at] == 0xeb || (code[at] & 0xf0) == 0x70) {
			target = at + 2 + (int8_t)code[at + 1];
		} else if (code[at] == 0xe9 || is_conditional_jump(code + at)) {
			int64_t end = at + (code[at] == 0xe9 ? 5 : 6);
			memcpy(&distance, code + end - sizeof(distance), sizeof(distance));
			target = end + distance;
		} else {
			continue;
		}
		/* A byte of padding may lie between the loop's label and the sled. */
		if (target == offset || target == offset - 1)
			return true;
	}
	return false;
}

#endif
