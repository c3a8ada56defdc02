#include "runtime/recorder/probes/instructions.h"

#include <stdlib.h>

#include "common/numbers.h"

#define LONGEST_INSTRUCTION 15
#define LONGEST_FUNCTION (16 << 20)
#define NO_REGISTER (-1)

/* A switch statement adds a table's entry to a base, and jumps to the register with the sum. */
struct decoder {
	int sum_register;
};

#ifdef __x86_64__
#include <Zydis/Zydis.h>

/* The kernel refuses these, silently if the file is mapped later, or mistakes them for others. */
static bool is_probeable(const unsigned char *bytes, const ZydisDecodedInstruction *decoded)
{
	/* Segment and lock prefixes, vector encodings, traps and hlt. */
	static const char refused[] = "\x26\x2e\x36\x3e\xf0\x62\xc4\xc5\xcc\xcd\xf1\xf4";
	for (size_t i = 0; i <= decoded->raw.prefix_count; i++)
		if (memchr(refused, bytes[i], sizeof(refused) - 1))
			return false;
	return true;
}

static bool is_switch(const struct decoder *decoder, const ZydisDecodedInstruction *decoded,
		      const ZydisDecodedOperand *operand)
{
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return true;
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       (int)operand->reg.value == decoder->sum_register;
}

static enum qp_instruction_kind kind_of(const struct decoder *decoder,
					const ZydisDecodedInstruction *decoded,
					const ZydisDecodedOperand *operand)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return QP_INSTRUCTION_CALL;
	case ZYDIS_CATEGORY_RET:
		return QP_INSTRUCTION_RETURN;
	case ZYDIS_CATEGORY_COND_BR:
		return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? QP_INSTRUCTION_BRANCH
								     : QP_INSTRUCTION_PLAIN;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (decoded->mnemonic != ZYDIS_MNEMONIC_JMP)
			return QP_INSTRUCTION_PLAIN;
		return is_switch(decoder, decoded, operand) ? QP_INSTRUCTION_SWITCH
							    : QP_INSTRUCTION_JUMP;
	default:
		break;
	}
	bool is_trap = decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_INT3 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_HLT;
	return is_trap ? QP_INSTRUCTION_TRAP : QP_INSTRUCTION_PLAIN;
}

static bool may_use_stack(const ZydisDecodedInstruction *decoded,
			  const ZydisDecodedOperand *operands)
{
	for (size_t i = 0; i < decoded->operand_count; i++) {
		ZydisRegister used = ZYDIS_REGISTER_NONE;
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			used = operands[i].reg.value;
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			used = operands[i].mem.base;
		if (used == ZYDIS_REGISTER_RSP || used == ZYDIS_REGISTER_ESP)
			return decoded->meta.category != ZYDIS_CATEGORY_RET;
	}
	return false;
}

static void find_addresses(const ZydisDecodedInstruction *decoded,
			   const ZydisDecodedOperand *operands, struct qp_instruction *instruction)
{
	uint64_t next = instruction->offset + instruction->length;
	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.base == ZYDIS_REGISTER_RIP)
			instruction->reference = next + (uint64_t)operand->mem.disp.value;
		else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			instruction->target = next + operand->imm.value.u;
		/* Code that is not position-independent takes an address as a constant. */
		else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			 decoded->mnemonic == ZYDIS_MNEMONIC_MOV)
			instruction->constant = operand->imm.value.u;
	}
	/* It also has switch tables of whole addresses. */
	if (instruction->kind == QP_INSTRUCTION_JUMP &&
	    operands->type == ZYDIS_OPERAND_TYPE_MEMORY && !operands->mem.base)
		instruction->constant = (uint64_t)operands->mem.disp.value;
}

static bool decode(struct decoder *decoder, const unsigned char *bytes, size_t size,
		   struct qp_instruction *instruction)
{
	ZydisDecoder zydis;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, bytes, size, &decoded, operands)))
		return false;
	instruction->length = decoded.length;
	instruction->kind = kind_of(decoder, &decoded, operands);
	instruction->is_probeable = is_probeable(bytes, &decoded);
	instruction->may_use_stack = may_use_stack(&decoded, operands);
	find_addresses(&decoded, operands, instruction);

	int written = operands->type == ZYDIS_OPERAND_TYPE_REGISTER ? (int)operands->reg.value
								    : NO_REGISTER;
	if (decoded.mnemonic == ZYDIS_MNEMONIC_ADD && operands[1].type == operands->type)
		decoder->sum_register = written;
	else if (written == decoder->sum_register || instruction->kind != QP_INSTRUCTION_PLAIN)
		decoder->sum_register = NO_REGISTER;

	/* No program has these, but data often decodes as them. */
	bool is_absurd = decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
			 decoded.meta.category == ZYDIS_CATEGORY_IO ||
			 decoded.meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
			 decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	return !is_absurd || instruction->kind == QP_INSTRUCTION_TRAP;
}
#else
/* On AArch64 every instruction is one word. `distance` is the field that says how far it goes. */
static const struct {
	uint32_t mask, value;
	enum qp_instruction_kind kind;
	unsigned distance_shift, distance_bits;
} encodings[] = {
	{ 0xfc000000, 0x14000000, QP_INSTRUCTION_JUMP, 0, 26 },   /* b */
	{ 0xfc000000, 0x94000000, QP_INSTRUCTION_CALL, 0, 26 },   /* bl */
	{ 0xff000000, 0x54000000, QP_INSTRUCTION_BRANCH, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, QP_INSTRUCTION_BRANCH, 5, 19 }, /* cbz, cbnz */
	{ 0x7e000000, 0x36000000, QP_INSTRUCTION_BRANCH, 5, 14 }, /* tbz, tbnz */
	{ 0x3b000000, 0x18000000, QP_INSTRUCTION_PLAIN, 5, 19 },  /* ldr of a literal */
	{ 0xfffffc1f, 0xd61f0000, QP_INSTRUCTION_JUMP, 0, 0 },    /* br */
	{ 0xfffffc1f, 0xd63f0000, QP_INSTRUCTION_CALL, 0, 0 },    /* blr */
	{ 0xfffffc1f, 0xd65f0000, QP_INSTRUCTION_RETURN, 0, 0 },  /* ret */
	{ 0xffe0001f, 0xd4200000, QP_INSTRUCTION_TRAP, 0, 0 },    /* brk */
};

static bool decode(struct decoder *decoder, const unsigned char *bytes, size_t size,
		   struct qp_instruction *instruction)
{
	uint32_t word;
	if (size < sizeof(word))
		return false;
	memcpy(&word, bytes, sizeof(word));
	instruction->length = sizeof(word);
	instruction->is_probeable = instruction->may_use_stack = true;
	for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
		unsigned bits = encodings[i].distance_bits;
		if ((word & encodings[i].mask) != encodings[i].value)
			continue;
		instruction->kind = encodings[i].kind;
		if (!bits)
			break;
		int64_t words = (int32_t)(word >> encodings[i].distance_shift << (32 - bits)) >>
				(32 - bits);
		*(instruction->kind == QP_INSTRUCTION_PLAIN ? &instruction->reference
							    : &instruction->target) =
			instruction->offset + (uint64_t)words * sizeof(word);
	}
	if (instruction->kind == QP_INSTRUCTION_JUMP && !instruction->target &&
	    (int)(word >> 5 & 31) == decoder->sum_register)
		instruction->kind = QP_INSTRUCTION_SWITCH;
	bool adds_registers = (word & 0xff000000) == 0x8b000000;
	decoder->sum_register = adds_registers ? (int)(word & 31) : NO_REGISTER;
	/* The kernel cannot probe the branches that authenticate a pointer. */
	return (word & 0xfe000000) != 0xd6000000 || instruction->kind != QP_INSTRUCTION_PLAIN;
}
#endif

static bool read_at(const struct qp_code_file *file, uint64_t offset, void *bytes, size_t size)
{
	uint64_t in_file;
	return qp_binary_file_offset(file->binary, offset, &in_file) &&
	       qp_binary_read(file->binary, in_file, bytes, size);
}

bool qp_instruction_read(const struct qp_code_file *file, uint64_t offset,
			 struct qp_instruction *instruction)
{
	unsigned char bytes[LONGEST_INSTRUCTION];
	*instruction = (struct qp_instruction){ .offset = offset };
	return read_at(file, offset, bytes, sizeof(bytes)) &&
	       decode(&(struct decoder){ NO_REGISTER }, bytes, sizeof(bytes), instruction);
}

static int compare_offsets(const void *offset, const void *instruction)
{
	uint64_t a = *(const uint64_t *)offset;
	uint64_t b = ((const struct qp_instruction *)instruction)->offset;
	return qp_smaller_first(a, b);
}

/* Jumps land on instructions, and only the function's start is ever called or pointed at. */
static bool is_all_code(const GArray *code, struct qp_extent function)
{
	struct qp_extent inside = { function.begin + 1, function.end };
	for (guint i = 0; i < code->len; i++) {
		const struct qp_instruction *at = &g_array_index(code, struct qp_instruction, i);
		if (qp_extent_holds(inside, at->reference))
			return false;
		if (qp_extent_holds(inside, at->target) &&
		    (at->kind == QP_INSTRUCTION_CALL ||
		     !bsearch(&at->target, code->data, code->len, sizeof(*at), compare_offsets)))
			return false;
	}
	return true;
}

GArray *qp_instructions_read(const struct qp_code_file *file, struct qp_extent function)
{
	size_t size = function.end - function.begin;
	if (!size || size > LONGEST_FUNCTION)
		return NULL;
	g_autofree unsigned char *bytes = g_malloc(size);
	if (!read_at(file, function.begin, bytes, size))
		return NULL;
	g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct qp_instruction));
	struct decoder decoder = { NO_REGISTER };
	for (size_t at = 0; at < size;) {
		struct qp_instruction instruction = { .offset = function.begin + at };
		uint64_t label;
		if (!decode(&decoder, bytes + at, size - at, &instruction))
			return NULL;
		if (instruction.kind == QP_INSTRUCTION_JUMP && instruction.constant &&
		    read_at(file, instruction.constant, &label, sizeof(label)) &&
		    qp_extent_holds(function, label) && label != function.begin)
			instruction.kind = QP_INSTRUCTION_SWITCH;
		g_array_append_val(code, instruction);
		at += instruction.length;
	}
	return is_all_code(code, function) ? g_steal_pointer(&code) : NULL;
}
