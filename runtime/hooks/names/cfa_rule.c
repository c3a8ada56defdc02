#include "runtime/hooks/names/cfa_rule.h"

#include <string.h>

#define MAX_REMEMBERED 8
#define NO_BASE UINT64_MAX

/* The first three have an operand in their low six bits. */
enum instruction {
	ADVANCE = 0x40,
	OFFSET = 0x80,
	RESTORE = 0xc0,
	NOP = 0x00,
	ADVANCE_1 = 0x02,
	ADVANCE_2 = 0x03,
	ADVANCE_4 = 0x04,
	OFFSET_EXTENDED = 0x05,
	RESTORE_EXTENDED = 0x06,
	UNDEFINED = 0x07,
	SAME_VALUE = 0x08,
	REGISTER = 0x09,
	REMEMBER_STATE = 0x0a,
	RESTORE_STATE = 0x0b,
	DEF_CFA = 0x0c,
	DEF_CFA_REGISTER = 0x0d,
	DEF_CFA_OFFSET = 0x0e,
	DEF_CFA_EXPRESSION = 0x0f,
	EXPRESSION = 0x10,
	OFFSET_EXTENDED_SIGNED = 0x11,
	NEGATE_SIGNING = 0x2d,
	ARGS_SIZE = 0x2e,
};

struct machine {
	const uint8_t *at;
	uint64_t distance, step_size;
	struct qp_cfa_rule rule, remembered[MAX_REMEMBERED];
	unsigned remembered_count;
};

static uint32_t read_fixed(const uint8_t **at, size_t size)
{
	uint32_t value = 0;
	memcpy(&value, *at, size);
	*at += size;
	return value;
}

static uint64_t read_number(const uint8_t **at)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += 7) {
		value |= (uint64_t)(**at & 0x7f) << shift % 64;
		if (*(*at)++ < 0x80)
			return value;
	}
}

static void skip_block(const uint8_t **at)
{
	uint64_t size = read_number(at);
	*at += size;
}

static bool run_one(struct machine *machine)
{
	const uint8_t **at = &machine->at;
	uint8_t code = *(*at)++;
	switch (code >= ADVANCE ? code & RESTORE : code) {
	case ADVANCE:
		machine->distance += (code - ADVANCE) * machine->step_size;
		return true;
	case ADVANCE_1:
	case ADVANCE_2:
	case ADVANCE_4:
		machine->distance += read_fixed(at, 1U << (code - ADVANCE_1)) * machine->step_size;
		return true;
	case DEF_CFA:
		machine->rule.base = read_number(at);
		machine->rule.offset = read_number(at);
		return true;
	case DEF_CFA_REGISTER:
		machine->rule.base = read_number(at);
		return true;
	case DEF_CFA_OFFSET:
		machine->rule.offset = read_number(at);
		return true;
	case DEF_CFA_EXPRESSION:
		machine->rule.base = NO_BASE;
		skip_block(at);
		return true;
	case REMEMBER_STATE:
		if (machine->remembered_count == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = machine->rule;
		return true;
	case RESTORE_STATE:
		if (!machine->remembered_count)
			return false;
		machine->rule = machine->remembered[--machine->remembered_count];
		return true;
	case EXPRESSION:
		read_number(at);
		skip_block(at);
		return true;
	case OFFSET_EXTENDED:
	case OFFSET_EXTENDED_SIGNED:
	case REGISTER:
		read_number(at);
		read_number(at);
		return true;
	case OFFSET:
	case RESTORE_EXTENDED:
	case UNDEFINED:
	case SAME_VALUE:
	case ARGS_SIZE:
		read_number(at);
		return true;
	default:
		return code == NOP || code == NEGATE_SIGNING || code >= RESTORE;
	}
}

/* The machine is at a record's extras, which its instructions follow. */
static bool run(struct machine *machine, const uint8_t *record, uint64_t distance)
{
	uint32_t size = read_fixed(&record, sizeof(size));
	skip_block(&machine->at);
	while (machine->at < record + size && machine->distance <= distance)
		if (!run_one(machine))
			return false;
	return true;
}

bool qp_cfa_rule_read(const uint8_t *description, uint64_t distance, struct qp_cfa_rule *rule)
{
	/* A description's second word leads back to the part that it has in common with others. */
	const uint8_t *link = description + sizeof(uint32_t), *at = link;
	const uint8_t *common = link - read_fixed(&at, sizeof(uint32_t));
	const char *features = (const char *)common + 2 * sizeof(uint32_t) + 1;
	*rule = (struct qp_cfa_rule){ NO_BASE, .is_signal_frame = strchr(features, 'S') };
	if (rule->is_signal_frame || *features != 'z')
		return rule->is_signal_frame;

	struct machine machine = { (const uint8_t *)features + strlen(features) + 1,
				   .rule = *rule };
	machine.step_size = read_number(&machine.at);
	read_number(&machine.at); /* the unit of offsets */
	read_number(&machine.at); /* the register of the return address */
	if (!run(&machine, common, distance))
		return false;
	machine.at = description + 4 * sizeof(uint32_t);
	bool is_read = run(&machine, description, distance);
	*rule = machine.rule;
	return is_read && rule->base != NO_BASE;
}
