#include "runtime/compiler/placer/placer.h"

#include <string.h>

#include "runtime/compiler/placer/tail_calls.h"
#include "tracepoints/sites/lists.h"

/* AArch64's shortest branch reaches 8192 instructions, and a line may be several. */
#define MAX_STRETCHABLE_LINES 2000

/* The bytes are those that tracepoints/sites/site_*.c recognize. */
static const struct machine {
	const char *no_op, *before_return, *reference;
	bool has_fixed_distances;
	const char *clear_carry, *branch_if_carry;
	void (*put_plain_call)(const struct qp_tail_call *call, FILE *out);
	const char *saved_in_red_zone; /* DWARF's numbers of the registers that may be, or NULL */
} x86_64 = {
	".byte 0x0f, 0x1f, 0x44, 0x00, 0x00",
	/* A return of its own, so that an idle site costs no instruction. */
	".byte 0xc3, 0x0f, 0x1f, 0x40, 0x00",
	"R_X86_64_NONE",
	false,
	"clc",
	"jc",
	qp_tail_call_put_x86_64,
	"3, 6, 12, 13, 14, 15",
}, aarch64 = {
	"nop", "nop", "R_AARCH64_NONE", true, "cmn xzr, xzr", "b.cs", qp_tail_call_put_aarch64, NULL,
};

struct placer {
	const struct machine *machine;
	FILE *out;
	size_t function, site; /* the numbers of their labels */
};

/* From its label to its .size, with any cold part. */
struct function {
	const struct qp_line *label, *end;
};

/*
 * Each function has a list of its own, in its section's group, and refers to it. So every linker
 * keeps the list exactly when it keeps the function.
 */
static void put_site(struct placer *placer, enum qp_site_kind kind)
{
	size_t site = ++placer->site;
	fprintf(placer->out, ".Lqprof_site%zu:\n", site);
	if (kind == QP_SITE_ENTRY)
		fprintf(placer->out, "\t.reloc ., %s, .Lqprof_listed%zu\n",
			placer->machine->reference, site);
	fprintf(placer->out,
		"\t%s\n"
		"\t.pushsection " QP_OWN_SITES_SECTION ",\"a?\",%%progbits,unique,%zu\n"
		"\t.balign 4\n"
		".Lqprof_listed%zu:\n"
		"\t.long .Lqprof_site%zu - .\n"
		"\t.long .Lqprof_function%zu - .\n"
		"\t.byte %d, %d, 0, 0\n"
		"\t.popsection\n",
		kind == QP_SITE_RETURN ? placer->machine->before_return : placer->machine->no_op,
		placer->function, site, site, placer->function, kind, QP_OWN_SITES_VERSION);
}

static bool is_exit(const struct qp_line *line)
{
	return line->kind == QP_LINE_RETURN || line->kind == QP_LINE_TAIL_CALL;
}

static void put_line(struct placer *placer, const struct qp_line *line)
{
	if (line->kind == QP_LINE_MARK)
		return;
	fputs(line->text, placer->out);
	fputc('\n', placer->out);
}

static bool has_plain_call(struct function function, const struct qp_line *line,
			   struct qp_tail_call *call)
{
	return line->kind == QP_LINE_TAIL_CALL && qp_tail_call_read(function.label, line, call);
}

static bool has_unwinding_rules(struct function function)
{
	for (const struct qp_line *line = function.label; line < function.end; line++)
		if (strcmp(line->text, "\t.cfi_startproc") == 0)
			return true;
	return false;
}

static void put_exit(struct placer *placer, struct function function, const struct qp_line *line)
{
	/* GCC's rules still find popped registers in the red zone, which the site overwrites. */
	const char *popped = placer->machine->saved_in_red_zone;
	bool mends_rules =
		popped && line->kind == QP_LINE_TAIL_CALL && has_unwinding_rules(function);
	if (mends_rules)
		fprintf(placer->out, "\t.cfi_remember_state\n\t.cfi_restore %s\n", popped);
	struct qp_tail_call call;
	if (has_plain_call(function, line, &call)) {
		fprintf(placer->out, "\t%s\n", placer->machine->clear_carry);
		put_site(placer, QP_SITE_JUMP_OR_CALL);
		fprintf(placer->out, "\t%s .Lqprof_call%zu_%td\n", placer->machine->branch_if_carry,
			placer->function, line - function.label);
	} else {
		put_site(placer, line->kind == QP_LINE_RETURN ? QP_SITE_RETURN : QP_SITE_TAIL_CALL);
	}
	put_line(placer, line);
	if (mends_rules)
		fputs("\t.cfi_restore_state\n", placer->out);
}

/* Their unwinding rules are their own and name no handlers, so an exception passes through. */
static void put_plain_calls(struct placer *placer, struct function function)
{
	struct qp_tail_call call;
	for (const struct qp_line *line = function.label; line < function.end; line++) {
		if (!has_plain_call(function, line, &call))
			continue;
		fprintf(placer->out, ".Lqprof_call%zu_%td:\n\t.cfi_startproc\n", placer->function,
			line - function.label);
		placer->machine->put_plain_call(&call, placer->out);
		put_site(placer, QP_SITE_RETURN);
		fputs("\tret\n\t.cfi_endproc\n", placer->out);
	}
}

/* GCC has chosen the width of branches and jump tables by the distances that it measured. */
static bool may_stretch(const struct placer *placer, struct function function)
{
	if (!placer->machine->has_fixed_distances)
		return true;
	size_t instructions = 0;
	for (const struct qp_line *line = function.label; line < function.end; line++) {
		instructions += (line->kind != QP_LINE_OTHER) + (line->kind == QP_LINE_TAIL_CALL);
		if (strncmp(line->text, ".Lrtx", strlen(".Lrtx")) == 0)
			return false;
	}
	return instructions <= MAX_STRETCHABLE_LINES;
}

/* At an exit the frame is as it was at the entry, which is how new unwinding rules begin. */
static void put_moved_exits(struct placer *placer, struct function function)
{
	fputs("\t.cfi_startproc\n", placer->out);
	for (const struct qp_line *line = function.label; line < function.end; line++) {
		if (!is_exit(line))
			continue;
		fprintf(placer->out, ".Lqprof_exit%zu_%td:\n", placer->function,
			line - function.label);
		put_exit(placer, function, line);
	}
	fputs("\t.cfi_endproc\n", placer->out);
}

static void put_function(struct placer *placer, struct function function)
{
	bool moves_exits = !may_stretch(placer, function), has_entry = false, has_landed = false;
	put_line(placer, function.label);
	fprintf(placer->out, ".Lqprof_function%zu:\n", ++placer->function);
	for (const struct qp_line *line = function.label + 1; line < function.end; line++) {
		if (line->kind == QP_LINE_LANDING_PAD && !has_landed) {
			has_landed = true;
		} else if (line->kind != QP_LINE_OTHER && !has_entry) {
			put_site(placer, QP_SITE_ENTRY);
			has_entry = true;
		}
		if (!is_exit(line))
			put_line(placer, line);
		else if (moves_exits)
			fprintf(placer->out, "\tb .Lqprof_exit%zu_%td\n", placer->function,
				line - function.label);
		else
			put_exit(placer, function, line);
	}
	if (moves_exits)
		put_moved_exits(placer, function);
	put_plain_calls(placer, function);
}

/* A function that is all the program's own assembly has exits that cannot be found. */
static bool takes_sites(struct function function, bool only_marked)
{
	bool has_code = false, is_marked = false;
	for (const struct qp_line *line = function.label; line < function.end; line++) {
		if (line->kind == QP_LINE_UNFIT)
			return false;
		has_code |= line->kind == QP_LINE_INSTRUCTION || is_exit(line);
		is_marked |= line->kind == QP_LINE_MARK;
	}
	return has_code && (is_marked || !only_marked);
}

static bool begins_with_name(const char *text, const char *name, size_t length, char next)
{
	return text && strncmp(text, name, length) == 0 && text[length] == next;
}

/* Its label follows closely on its .type, unless that only declares an alias. */
static bool find_function(const struct qp_line *type, const struct qp_line *end,
			  struct function *function)
{
	const char *name = qp_line_operands(type->text, ".type");
	size_t length = (size_t)(strrchr(name, ',') - name);
	const struct qp_line *line = type + 1;
	if (line == end || !begins_with_name(line->text, name, length, ':'))
		return false;
	function->label = line;
	while (line < end &&
	       !(line->kind == QP_LINE_SIZE &&
		 begins_with_name(qp_line_operands(line->text, ".size"), name, length, ',')))
		line++;
	function->end = line;
	return line < end;
}

static const struct machine *machine_of(const struct qp_line *lines, size_t count)
{
	const char *architecture = count ? qp_line_operands(lines->text, ".arch") : NULL;
	return architecture && strncmp(architecture, "armv", strlen("armv")) == 0 ? &aarch64
										  : &x86_64;
}

void qp_place_sites(const struct qp_line *lines, size_t count, bool only_marked, FILE *out)
{
	struct placer placer = { machine_of(lines, count), .out = out };
	const struct qp_line *end = lines + count;
	/* Such a function takes or keeps SVE registers, which a trampoline does not save. */
	bool has_variant_calls = false;
	for (const struct qp_line *line = lines; line < end;) {
		struct function function;
		put_line(&placer, line);
		bool is_function =
			line->kind == QP_LINE_FUNCTION_TYPE && find_function(line, end, &function);
		if (is_function && !has_variant_calls && takes_sites(function, only_marked)) {
			put_function(&placer, function);
			line = function.end;
		} else if (is_function) {
			while (++line < function.end)
				put_line(&placer, line);
		} else {
			has_variant_calls = qp_line_operands(line++->text, ".variant_pcs");
		}
	}
}
