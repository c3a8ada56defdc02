/*
 * A site is one word: a NOP from GCC, or XRay's branch over its sled. When it is on, it branches to
 * a stub, which comes back to the next word. The architecture lets NOP and B replace each other
 * while other CPUs run them.
 */
#include <string.h>

#include "tracepoints/sites/site.h"

#if defined(__aarch64__)

#define BRANCH 0x14000000U
#define BRANCH_DISTANCE 0x03ffffffU
#define SLED_SIZE 32

enum shape {
	NO_OP,
	SLED,
	TAIL_SLED,
};

static const uint32_t built[] = {
	[NO_OP] = 0xd503201f, [SLED] = BRANCH | 8, [TAIL_SLED] = BRANCH | 8
};
static const uint32_t breakpoint = 0xd4200000, breakpoint_mask = 0xffe0001f;

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;
	memcpy(&word, code, sizeof(word));
	return word;
}

static bool is_direct_jump(uint32_t word)
{
	return (word & ~BRANCH_DISTANCE) == BRANCH;
}

/* LLVM lists the sled before a tail call as a return's. */
static bool is_before_jump(const uint8_t *sled, size_t room)
{
	uint32_t word = room >= SLED_SIZE + sizeof(word) ? word_at(sled + SLED_SIZE) : 0;
	return is_direct_jump(word) || (word & 0xfffffc1f) == 0xd61f0000;
}

bool qp_site_recognize(struct qp_site *site, bool is_xray, const uint8_t *code, size_t room)
{
	site->shape = is_xray ? SLED : NO_OP;
	site->size = sizeof(uint32_t);
	if (is_xray && site->kind != QP_SITE_ENTRY && is_before_jump(code, room)) {
		site->shape = TAIL_SLED;
		site->kind = QP_SITE_JUMP_OR_CALL;
	}
	return room >= site->size && site->address % site->size == 0 &&
	       (word_at(code) == built[site->shape] ||
		(word_at(code) & breakpoint_mask) == breakpoint);
}

bool qp_site_may_stand_alone(const struct qp_site *entry, const uint8_t *code, size_t room)
{
	(void)entry, (void)code, (void)room;
	return true;
}

bool qp_site_is_tail_sled(const struct qp_site *site)
{
	return site->shape == TAIL_SLED;
}

uint64_t qp_site_tail_target(const struct qp_site *site, const uint8_t *code)
{
	uint32_t word = word_at(code + SLED_SIZE);
	return is_direct_jump(word) ? site->address + SLED_SIZE + ((int32_t)(word << 6) >> 4) : 0;
}

bool qp_site_is_well_formed(const struct qp_site *site)
{
	return site->shape <= TAIL_SLED && site->size >= sizeof(uint32_t) &&
	       site->size <= QP_SITE_MAX_SIZE;
}

bool qp_site_next_write(const struct qp_site *site, enum qp_site_goal goal, const uint8_t *present,
			struct qp_site_write *write)
{
	uint32_t on = BRANCH | ((uint32_t)site->stub >> 2 & BRANCH_DISTANCE);
	uint32_t off = built[site->shape];
	*write = (struct qp_site_write){ .size = sizeof(on) };
	memcpy(write->bytes, goal == QP_SITE_ON ? &on : &off, sizeof(on));
	return word_at(present) == (goal == QP_SITE_ON ? off : on);
}

bool qp_site_may_be_in_loop(const struct qp_site *entry, const uint8_t *code, size_t size)
{
	static const struct {
		uint32_t mask, opcode;
		int shift, bits;
	} branches[] = {
		{ 0xfc000000, BRANCH, 0, 26 },
		{ 0xff000000, 0x54000000, 5, 19 }, /* B.cond */
		{ 0x7e000000, 0x34000000, 5, 19 }, /* CBZ and CBNZ */
		{ 0x7e000000, 0x36000000, 5, 14 }, /* TBZ and TBNZ */
	};
	size_t offset = entry->address - entry->function;
	for (size_t at = offset + entry->size; entry->shape == SLED && at + 4 <= size; at += 4) {
		uint32_t word = word_at(code + at), back = -(uint32_t)((at - offset) / 4);
		for (size_t i = 0; i < sizeof(branches) / sizeof(*branches); i++)
			if ((word & branches[i].mask) == branches[i].opcode &&
			    ((word >> branches[i].shift ^ back) & ((1U << branches[i].bits) - 1)) ==
				    0)
				return true;
	}
	return false;
}

#endif
