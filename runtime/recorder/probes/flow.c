#include "runtime/recorder/probes/flow.h"

#include <dwarf.h>

#include "runtime/recorder/perf/registers.h"

/* Each function that is followed gets probes, which also slow its other callers. */
#define MAX_EXTENTS 16

struct walk {
	struct qp_flow *flow;
	struct qp_code_file *file;
	GPtrArray *code; /* the instructions of each extent */
};

/* Whether the unwind rules say that the function has something on the stack at this point. */
static bool has_frame(struct qp_code_file *file, uint64_t offset)
{
	Dwarf_Frame *rules = qp_code_file_place(file, offset)->rules;
	Dwarf_Op *ops;
	size_t count;
	if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0)
		return false;
	return count != 1 || ops->atom != DW_OP_bregx || ops->number != QP_DWARF_SP ||
	       ops->number2 != QP_RETURN_POPS;
}

/* A loop never runs the prologue again, so a jump to the start of such a function is a call. */
static bool starts_with_prologue(struct qp_code_file *file, uint64_t function)
{
	struct qp_instruction at = { .offset = function };
	while (qp_instruction_read(file, at.offset + at.length, &at) &&
	       at.kind == QP_INSTRUCTION_PLAIN)
		;
	return has_frame(file, at.offset);
}

static bool is_cold_part(struct qp_code_file *file, uint64_t offset)
{
	const struct qp_binary_symbol *symbol = qp_binary_function_at(file->binary, offset);
	return symbol && strstr(symbol->name, ".cold");
}

bool qp_flow_reaches(const struct qp_flow *flow, uint64_t offset)
{
	for (guint i = 0; i < flow->extents->len; i++)
		if (qp_extent_holds(g_array_index(flow->extents, struct qp_extent, i), offset))
			return true;
	return false;
}

/* Assembly may run on into the next function. */
static bool runs_off_its_end(const GArray *code)
{
	enum qp_instruction_kind last =
		g_array_index(code, struct qp_instruction, code->len - 1).kind;
	return last == QP_INSTRUCTION_PLAIN || last == QP_INSTRUCTION_BRANCH;
}

static bool follow(struct walk *walk, uint64_t offset)
{
	if (qp_flow_reaches(walk->flow, offset))
		return true;
	struct qp_extent extent = qp_code_file_extent(walk->file, offset);
	g_autoptr(GArray) code =
		walk->code->len < MAX_EXTENTS ? qp_instructions_read(walk->file, extent) : NULL;
	if (!code || runs_off_its_end(code))
		return false;
	g_array_append_val(walk->flow->extents, extent);
	g_ptr_array_add(walk->code, g_steal_pointer(&code));
	return true;
}

static void add_edge(struct qp_flow *flow, enum qp_edge_kind kind, const struct qp_instruction *at)
{
	struct qp_edge edge = { kind, *at };
	g_array_append_val(flow->edges, edge);
	flow->escapes |= kind == QP_EDGE_ESCAPE;
}

static void visit_jump(struct walk *walk, struct qp_extent function,
		       const struct qp_instruction *at)
{
	struct qp_flow *flow = walk->flow;
	if (at->target != function.begin && qp_extent_holds(function, at->target))
		return;
	if (!at->target || !follow(walk, at->target)) {
		/* With a frame it is no tail call, and stays in the function's own code. */
		if (!has_frame(walk->file, at->offset))
			add_edge(flow, QP_EDGE_ESCAPE, at);
		return;
	}
	if (qp_code_file_place(walk->file, at->target)->function != at->target)
		return;
	bool is_loop = (at->target == function.begin || is_cold_part(walk->file, at->offset)) &&
		       !starts_with_prologue(walk->file, at->target);
	add_edge(flow, is_loop ? QP_EDGE_LOOP : QP_EDGE_TAIL_CALL, at);
	flow->loops_to_start |=
		is_loop && at->target == g_array_index(flow->extents, struct qp_extent, 0).begin;
}

void qp_flow_init(struct qp_flow *flow, struct qp_code_file *file, uint64_t function)
{
	*flow = (struct qp_flow){ .extents = g_array_new(false, false, sizeof(struct qp_extent)),
				  .edges = g_array_new(false, false, sizeof(struct qp_edge)) };
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct walk walk = { flow, file, all };
	flow->is_known = follow(&walk, function);
	for (guint index = 0; index < all->len; index++) {
		const GArray *code = all->pdata[index];
		struct qp_extent extent = g_array_index(flow->extents, struct qp_extent, index);
		for (guint i = 0; i < code->len; i++) {
			const struct qp_instruction *at =
				&g_array_index(code, struct qp_instruction, i);
			flow->makes_calls |= at->kind == QP_INSTRUCTION_CALL;
			flow->may_use_stack |= at->may_use_stack;
			if (at->kind == QP_INSTRUCTION_RETURN)
				add_edge(flow, QP_EDGE_RETURN, at);
			if (at->kind == QP_INSTRUCTION_JUMP || at->kind == QP_INSTRUCTION_BRANCH)
				visit_jump(&walk, extent, at);
		}
	}
}

void qp_flow_deinit(struct qp_flow *flow)
{
	g_array_unref(flow->extents);
	g_array_unref(flow->edges);
}
