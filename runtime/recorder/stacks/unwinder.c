/*
 * libdw finds and interprets each instruction's rules, once for all processes, and this file
 * applies them. libdwfl's own walk would do that work again for every frame of every sample.
 */
#include "runtime/recorder/stacks/unwinder.h"

#include <dwarf.h>

#include "runtime/recorder/perf/registers.h"
#include "runtime/recorder/stacks/prologue.h"
#include "runtime/recorder/stacks/signal_frame.h"

#define MAX_OPERANDS 8
#define LARGEST_FRAME (8 << 20) /* an address further out is no part of the stack */

static const int perf_registers[] = { QP_DWARF_REGISTERS };

struct registers {
	uint64_t values[QP_DWARF_REGISTER_COUNT];
	uint32_t known;
};

struct walk {
	const struct qp_thread_snapshot *snapshot;
	struct registers registers;
	uint64_t pc;
	bool pc_is_exact; /* else it is a return address, just past its call */
	uint64_t cfa;     /* the stack pointer before the call of the present frame */
	struct qp_unwound *unwound;
	bool *passed_the_copy; /* set when the present step needs what lies just beyond the copy */
};

enum progress {
	STEPPED,
	AT_OUTERMOST,
	STUCK
};

bool qp_thread_snapshot_of(const struct qp_perf_record *sample, struct qp_thread_snapshot *snapshot)
{
	if (!sample->registers)
		return false;
	*snapshot =
		(struct qp_thread_snapshot){ .pc = qp_register(sample->registers, QP_REGISTER_PC),
					     .stack = sample->stack,
					     .stack_size = sample->stack_size };
	for (size_t i = 0; i < G_N_ELEMENTS(perf_registers); i++) {
		snapshot->registers[i] = qp_register(sample->registers, perf_registers[i]);
		snapshot->known |= 1U << i;
	}
	return true;
}

static bool read_register(const struct registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= QP_DWARF_REGISTER_COUNT || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static void write_register(struct registers *registers, int number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= 1U << number;
}

static bool read_stack(const struct walk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->snapshot->registers[QP_DWARF_SP];
	if (offset >= walk->snapshot->stack_size ||
	    walk->snapshot->stack_size - offset < sizeof(*value)) {
		*walk->passed_the_copy |= offset < walk->snapshot->stack_size + LARGEST_FRAME;
		return false;
	}
	memcpy(value, walk->snapshot->stack + offset, sizeof(*value));
	return true;
}

/* The value of an operation that takes no operand. */
static bool load(const struct walk *walk, const Dwarf_Op *op, uint64_t *value)
{
	bool known = true;
	*value = op->number;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - DW_OP_lit0;
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		known = read_register(&walk->registers, op->atom - DW_OP_breg0, value);
		*value += op->number;
	} else if (op->atom == DW_OP_bregx) {
		known = read_register(&walk->registers, op->number, value);
		*value += op->number2;
	} else if (op->atom == DW_OP_call_frame_cfa) {
		*value = walk->cfa;
	} else {
		known = op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
	}
	return known;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right & 63;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* Knows the operations that compilers, linkers and libc use in unwind tables. */
static bool evaluate(const struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	uint64_t operands[MAX_OPERANDS + 1] = { 0 };
	uint64_t *top = operands;
	for (size_t i = 0; i < count; i++) {
		const Dwarf_Op *op = &ops[i];
		if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref && read_stack(walk, *top, top))
			continue;
		else if (top < operands + MAX_OPERANDS && load(walk, op, top + 1))
			top++;
		else if (top > operands + 1 && combine(op->atom, top - 1, *top))
			top--;
		else
			return false;
	}
	*result = *top;
	return top > operands;
}

/* One of the caller's registers. `slot` is where it was saved, if it was. */
static bool recover(const struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *slot,
		    uint64_t *value)
{
	if (ops[0].atom == DW_OP_regx)
		return read_register(&walk->registers, ops[0].number, value);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return evaluate(walk, ops, count - 1, value);
	return evaluate(walk, ops, count, slot) && read_stack(walk, *slot, value);
}

static enum progress arrive(struct walk *walk, struct registers *caller, uint64_t address,
			    uint64_t slot)
{
	const struct qp_thread_snapshot *snapshot = walk->snapshot;
	walk->unwound->return_slots[walk->unwound->returns++] = slot;
	if (snapshot->restore_return)
		address = snapshot->restore_return(snapshot->data, walk->cfa, address);
	write_register(caller, QP_DWARF_SP, walk->cfa);
	walk->registers = *caller;
	walk->pc = address & QP_CODE_ADDRESS_MASK;
	return address ? STEPPED : AT_OUTERMOST;
}

static enum progress step_by_rules(struct walk *walk, Dwarf_Frame *rules)
{
	Dwarf_Op space[3], *ops;
	size_t count;
	int return_register = dwarf_frame_info(rules, NULL, NULL, &walk->pc_is_exact);
	if (dwarf_frame_register(rules, return_register, space, &ops, &count) != 0)
		return STUCK;
	if (count == 0 && ops) /* "undefined", which is how a thread's first function says so */
		return AT_OUTERMOST;
	if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa))
		return STUCK;

	/* A register with no rule keeps its value, though libdw's defaults take some for lost. */
	struct registers caller = walk->registers;
	uint64_t address, return_slot = 0;
	for (int number = 0; number < (int)G_N_ELEMENTS(perf_registers); number++) {
		uint64_t slot = 0, value;
		if (dwarf_frame_register(rules, number, space, &ops, &count) != 0 || count == 0)
			continue;
		bool is_recovered = recover(walk, ops, count, &slot, &value);
		if (is_recovered && number == return_register)
			return_slot = slot;
		if (is_recovered)
			write_register(&caller, number, value);
		/* In an epilogue, the rules may still point at what was already popped. */
		else if (!slot || slot >= walk->snapshot->registers[QP_DWARF_SP])
			caller.known &= ~(1U << number);
	}
	if (!read_register(&caller, return_register, &address))
		return STUCK;
	return arrive(walk, &caller, address, return_slot);
}

static enum progress step_by_frame_pointer(struct walk *walk)
{
	uint64_t frame, callers_frame, address;
	if (!read_register(&walk->registers, QP_DWARF_FP, &frame) ||
	    frame < walk->registers.values[QP_DWARF_SP] ||
	    !read_stack(walk, frame, &callers_frame) || !read_stack(walk, frame + 8, &address) ||
	    !address)
		return STUCK;
	struct registers caller = { 0 };
	write_register(&caller, QP_DWARF_FP, callers_frame);
	walk->cfa = frame + 16;
	walk->pc_is_exact = false;
	return arrive(walk, &caller, address, frame + 8);
}

/* To the code that the signal interrupted. */
static enum progress step_out_of_signal(struct walk *walk)
{
	static const int places[] = { QP_SIGNAL_DWARF_REGISTERS };
	uint64_t saved = walk->registers.values[QP_DWARF_SP] + QP_SIGNAL_REGISTERS;
	for (int number = 0; number < (int)G_N_ELEMENTS(places); number++) {
		uint64_t value;
		if (!read_stack(walk, saved + places[number] * sizeof(value), &value))
			return STUCK;
		write_register(&walk->registers, number, value);
	}
	walk->unwound->return_slots[walk->unwound->returns++] =
		saved + QP_SIGNAL_PC * sizeof(walk->pc);
	walk->pc_is_exact = true;
	return read_stack(walk, saved + QP_SIGNAL_PC * sizeof(walk->pc), &walk->pc) ? STEPPED
										    : STUCK;
}

/* Innermost code with no rules is mostly assembly with no frame, such as the middle of clone(). */
static enum progress step_without_rules(struct walk *walk, const struct qp_address_space *space)
{
	uint64_t top = walk->registers.values[QP_DWARF_SP], address;
	if (!QP_RETURN_POPS || !walk->pc_is_exact || !read_stack(walk, top, &address) ||
	    !qp_address_space_find(space, address))
		return step_by_frame_pointer(walk);
	struct registers caller = walk->registers;
	walk->cfa = top + QP_RETURN_POPS;
	walk->pc_is_exact = false;
	return arrive(walk, &caller, address, top);
}

bool qp_frame_at(const struct qp_address_space *space, uint64_t address,
		 struct qp_unwound_frame *frame)
{
	const struct qp_code_range *range = qp_address_space_find(space, address);
	if (!range)
		return false;
	*frame =
		(struct qp_unwound_frame){ range->file ? range->file : range->stand_in, range->bias,
					   range->begin, address - range->bias, QP_FRAME_SHOWN };
	if (range->file) {
		frame->function = qp_code_file_place(range->file, frame->offset)->whole;
		return true;
	}
	const char *name = qp_perf_map_name_at(space->perf_map, address);
	if (name) {
		frame->file = qp_code_files_stand_in(frame->file->files, QP_NAMED_GENERATED_CODE);
		frame->function = frame->offset = qp_stand_in_function(frame->file, name);
		frame->bias = address - frame->offset;
	}
	return true;
}

/*
 * Go's rules mark no function as the outermost. A goroutine and a thread start with no frame
 * pointer, and the runtime starts afresh on the thread's stack when a goroutine calls it.
 */
static bool is_outermost_in_go(const struct walk *walk, const struct qp_unwound_frame *frame)
{
	static const char *const roots[] = { "runtime.goexit",
					     "runtime.mstart",
					     "runtime.mcall",
					     "runtime.morestack",
					     "runtime.rt0_go",
					     "runtime.systemstack",
					     NULL };
	const struct qp_binary_symbol *symbol =
		qp_binary_function_at(frame->file->binary, frame->function);
	uint64_t frame_pointer;
	if (!symbol)
		return read_register(&walk->registers, QP_DWARF_FP, &frame_pointer) &&
		       !frame_pointer;
	for (const char *const *root = roots; *root; root++) {
		size_t length = strlen(*root);
		if (strncmp(symbol->name, *root, length) == 0 &&
		    (!symbol->name[length] || g_str_equal(symbol->name + length, ".abi0")))
			return true;
	}
	return false;
}

static enum progress step(struct walk *walk, const struct qp_address_space *space,
			  struct qp_unwound *unwound)
{
	struct qp_unwound_frame *frame = &unwound->frames[unwound->depth];
	if (unwound->depth == QP_MAX_UNWOUND ||
	    !qp_frame_at(space, walk->pc - !walk->pc_is_exact, frame))
		return STUCK;
	unwound->depth++;
	if (!frame->file->binary)
		return step_by_frame_pointer(walk);
	struct qp_code_place *place = qp_code_file_place(frame->file, frame->offset);
	if (place->is_signal_return)
		return step_out_of_signal(walk);
	if (frame->file->is_go && is_outermost_in_go(walk, frame))
		return AT_OUTERMOST;
	if (!place->rules)
		return place->is_entry ? AT_OUTERMOST : step_without_rules(walk, space);
	enum progress progress = step_by_rules(walk, place->rules);
	if (progress != STUCK || walk->registers.known >> QP_DWARF_FP & 1)
		return progress;
	/* If this is wrong, the return address will hardly lie in any code, and the walk ends. */
	if (!place->knows_frame_size)
		place->frame_size = qp_prologue_frame_size(frame->file, place);
	place->knows_frame_size = true;
	write_register(&walk->registers, QP_DWARF_FP,
		       walk->registers.values[QP_DWARF_SP] + place->frame_size);
	return step_by_rules(walk, place->rules);
}

static enum qp_cut find_cut(const struct walk *walk, const struct qp_address_space *space,
			    const struct qp_unwound *unwound)
{
	if (qp_extent_holds(space->probe_page, walk->pc))
		return QP_CUT_BY_PROBE;
	if (!unwound->depth || unwound->depth == QP_MAX_UNWOUND || *walk->passed_the_copy)
		return QP_CUT_BY_SIZE;
	struct qp_code_file *file = unwound->frames[unwound->depth - 1].file;
	return file == qp_code_files_stand_in(file->files, QP_GENERATED_CODE) ||
			       file == qp_code_files_stand_in(file->files, QP_NAMED_GENERATED_CODE)
		       ? QP_CUT_IN_GENERATED_CODE
		       : QP_CUT_WITHOUT_RULES;
}

void qp_unwind(const struct qp_address_space *space, const struct qp_thread_snapshot *snapshot,
	       struct qp_unwound *unwound)
{
	bool passed_the_copy = false;
	struct walk walk = { snapshot,
			     .unwound = unwound,
			     .passed_the_copy = &passed_the_copy,
			     .registers.known = snapshot->known,
			     .pc = snapshot->pc,
			     .pc_is_exact = true };
	memcpy(walk.registers.values, snapshot->registers, sizeof(walk.registers.values));
	unwound->depth = unwound->returns = 0;
	enum progress progress = STEPPED;
	while (progress == STEPPED) {
		passed_the_copy = false;
		progress = step(&walk, space, unwound);
	}
	unwound->cut = progress == STUCK ? find_cut(&walk, space, unwound) : QP_NOT_CUT;
}
