#include "runtime/recorder/probes/sites.h"

#include "common/loops.h"
#include "runtime/recorder/probes/symbols.h"

struct plan {
	GPtrArray *sites;
	GHashTable *by_place; /* the same sites, as a set */
};

static guint hash_place(const void *data)
{
	return (guint)((const struct qp_probe_site *)data)->offset;
}

static gboolean is_same_place(const void *left, const void *right)
{
	const struct qp_probe_site *a = left, *b = right;
	return a->file == b->file && a->offset == b->offset;
}

static struct qp_probe_site *find_site(const struct plan *plan, struct qp_code_file *file,
				       uint64_t offset)
{
	return g_hash_table_lookup(plan->by_place,
				   &(struct qp_probe_site){ .file = file, .offset = offset });
}

static struct qp_probe_site *site_at(struct plan *plan, struct qp_code_file *file, uint64_t offset)
{
	struct qp_probe_site *site = find_site(plan, file, offset);
	if (site)
		return site;
	site = g_new(struct qp_probe_site, 1);
	*site = (struct qp_probe_site){ .file = file, .offset = offset };
	g_ptr_array_add(plan->sites, site);
	g_hash_table_add(plan->by_place, site);
	return site;
}

static void add_return(struct plan *plan, const struct qp_probe *probe, uint64_t offset)
{
	struct qp_probe_site *site = site_at(plan, probe->file, offset);
	site->returns = true;
	if (qp_extent_holds(g_array_index(probe->flow.extents, struct qp_extent, 0), offset))
		site->owner = probe;
}

/* An entry looks the same after a call, a jump and a round of a loop, so the jumps are probed. */
static void add_jump(struct plan *plan, struct qp_code_file *file, const struct qp_edge *edge)
{
	const struct qp_instruction *jump = &edge->instruction;
	const struct qp_probe_site *target = find_site(plan, file, jump->target);
	if (!target || !target->starts)
		return;
	struct qp_probe_site *site = site_at(plan, file, jump->offset);
	site->jumps_to = jump->target;
	site->loops = edge->kind == QP_EDGE_LOOP;
	struct qp_instruction next;
	if (jump->kind == QP_INSTRUCTION_BRANCH &&
	    qp_instruction_read(file, jump->offset + jump->length, &next) && next.is_probeable)
		site_at(plan, file, next.offset);
}

static void add_edges(struct plan *plan, const struct qp_probe *probe)
{
	for (guint i = 0; i < probe->flow.edges->len; i++) {
		const struct qp_edge *edge = &g_array_index(probe->flow.edges, struct qp_edge, i);
		if (!edge->instruction.is_probeable)
			continue;
		if (edge->kind == QP_EDGE_TAIL_CALL || edge->kind == QP_EDGE_LOOP)
			add_jump(plan, probe->file, edge);
		/* A hit on a conditional escape would not tell whether the call ended. */
		else if (!probe->has_return_probe &&
			 edge->instruction.kind != QP_INSTRUCTION_BRANCH)
			add_return(plan, probe, edge->instruction.offset);
	}
}

/* The C library's longjmp() calls a helper that restores the registers and ends in the jump. */
static void add_end_of_longjmp(struct plan *plan, struct qp_code_file *file, uint64_t function)
{
	g_autoptr(GArray) code = qp_instructions_read(file, qp_code_file_extent(file, function));
	for (guint i = 0; code && i < code->len; i++) {
		const struct qp_instruction *call = &g_array_index(code, struct qp_instruction, i);
		if (call->kind != QP_INSTRUCTION_CALL || !call->target)
			continue;
		g_autoptr(GArray) helper =
			qp_instructions_read(file, qp_code_file_extent(file, call->target));
		for (guint j = 0; helper && j < helper->len; j++) {
			const struct qp_instruction *at =
				&g_array_index(helper, struct qp_instruction, j);
			if (at->kind == QP_INSTRUCTION_JUMP && !at->target && at->is_probeable)
				site_at(plan, file, at->offset)->resumes = true;
		}
	}
}

static void add_stack_switch(struct plan *plan, struct qp_code_file *file, uint64_t function)
{
	g_autoptr(GArray) code = qp_instructions_read(file, qp_code_file_extent(file, function));
	if (!code || !g_array_index(code, struct qp_instruction, 0).is_probeable)
		return;
	site_at(plan, file, function)->begins_switch = true;
	for (guint i = 0; i < code->len; i++) {
		const struct qp_instruction *at = &g_array_index(code, struct qp_instruction, i);
		bool leaves = at->kind == QP_INSTRUCTION_RETURN ||
			      (at->kind == QP_INSTRUCTION_JUMP && !at->target);
		if (leaves && at->is_probeable)
			site_at(plan, file, at->offset)->ends_switch = true;
	}
}

/* Without these, a call that is left would seem to last until the thread's next probed one. */
static void add_other_ways_out(struct plan *plan, struct qp_code_file *file, bool follows_fibers)
{
	static const char *const jumps[] = { "siglongjmp", "__longjmp_chk", NULL };
	static const char *const switches[] = { "swapcontext", "setcontext", "jump_fcontext",
						"ontop_fcontext", NULL };
	g_autoptr(GArray) symbols = qp_function_symbols(file);
	for (guint i = 0; i < symbols->len; i++) {
		const struct qp_function_symbol *symbol =
			&g_array_index(symbols, struct qp_function_symbol, i);
		struct qp_instruction first;
		if (g_strv_contains(jumps, symbol->name))
			add_end_of_longjmp(plan, file, symbol->offset);
		else if (follows_fibers && g_strv_contains(switches, symbol->name))
			add_stack_switch(plan, file, symbol->offset);
		else if (g_str_equal(symbol->name, "__cxa_begin_catch") &&
			 qp_instruction_read(file, symbol->offset, &first) && first.is_probeable)
			site_at(plan, file, symbol->offset)->resumes = true;
	}
}

GPtrArray *qp_sites_plan(const GPtrArray *probes, const GPtrArray *files)
{
	g_autoptr(GHashTable) by_place = g_hash_table_new(hash_place, is_same_place);
	struct plan plan = { g_ptr_array_new_with_free_func(g_free), by_place };
	bool may_be_left = false;
	QP_FOR_EACH(struct qp_probe, probe, probes) {
		site_at(&plan, probe->file, probe->offset)->starts = probe;
		may_be_left |=
			probe->flow.makes_calls || probe->flow.escapes || !probe->flow.is_known;
	}
	QP_FOR_EACH(struct qp_probe, probe, probes)
		add_edges(&plan, probe);
	/* The hooks record the fibers of an instrumented program themselves. */
	bool has_hooks = false;
	QP_FOR_EACH(struct qp_code_file, file, files)
		has_hooks |= qp_code_file_is_instrumented(file);
	/* libqprof.so only wraps these functions. */
	QP_FOR_EACH(struct qp_code_file, file, files)
		if (may_be_left && !strstr(file->path, "/libqprof.so"))
			add_other_ways_out(&plan, file, !has_hooks);
	return plan.sites;
}
