#include "runtime/compiler/placer/tail_calls.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tracepoints/sites/lists.h"

#define MAX_ARGUMENT_SIZE 256
#define WORD_SIZE 8U
/* That of the widest vector that may be among the arguments. */
#define X86_64_ALIGNMENT 64U

/* From "(call (mem ...) (const_int SIZE))", which takes several lines. Negative if it is not there.
 */
static long stated_size(const struct qp_line *first, const struct qp_line *jump)
{
	const struct qp_line *line = jump;
	const char *at = NULL;
	while (!at && --line > first && line->kind == QP_LINE_OTHER)
		at = strstr(line->text, "(call (mem");
	if (!at)
		return -1;
	int depth = 0;
	for (at += strlen("(call "); line < jump; at = (++line)->text) {
		for (; *at; at++)
			depth += (*at == '(') - (*at == ')');
		if (depth <= 0)
			break;
	}
	at = !depth && line + 1 < jump ? strstr(line[1].text, "  (const_int ") : NULL;
	return at ? strtol(at + strlen("  (const_int "), NULL, 10) : -1;
}

/*
 * For AArch64 the stated size is always 0, but each argument is listed, as "(use (mem ... S8 A64]".
 * Only one of two words or more can have padding before it.
 */
static long listed_size(const struct qp_line *first, const struct qp_line *jump)
{
	long size = 0, last = -1;
	for (const struct qp_line *line = jump - 1;
	     line > first && !strstr(line->text, "(call_insn"); line--) {
		for (const char *at = line->text; (at = strstr(at, " S")); at++)
			last = isdigit((unsigned char)at[2]) ? strtol(at + 2, NULL, 10) : last;
		if (!strstr(line->text, "(use (mem"))
			continue;
		if (last < 0)
			return -1;
		size += (last + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE +
			(last > WORD_SIZE ? WORD_SIZE : 0);
		last = -1;
	}
	return size;
}

bool qp_tail_call_read(const struct qp_line *first, const struct qp_line *jump,
		       struct qp_tail_call *call)
{
	static const char *const forms[][2] = {
		{ "jmp", "call" }, { "notrack jmp", "notrack call" }, { "b", "bl" }, { "br", "blr" }
	};
	long size = stated_size(first, jump);
	size = size ? size : listed_size(first, jump);
	if (size < 0 || size > MAX_ARGUMENT_SIZE || strstr(jump->text, "%rsp") ||
	    strstr(jump->text, "[rsp"))
		return false;
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++) {
		*call = (struct qp_tail_call){ forms[i][1],
					       qp_line_operands(jump->text, forms[i][0]),
					       ((unsigned)size + WORD_SIZE - 1) & -WORD_SIZE };
		if (call->operand)
			return strncmp(call->operand, ".L", strlen(".L")) != 0;
	}
	return false;
}

/* In bytes, which suit both of the assembler's syntaxes. */
void qp_tail_call_put_x86_64(const struct qp_tail_call *call, FILE *out)
{
	fputs("\t.byte 0x55 # push %rbp\n"
	      "\t.cfi_def_cfa_offset 16\n"
	      "\t.cfi_offset 6, -16\n"
	      "\t.byte 0x48, 0x89, 0xe5 # mov %rsp, %rbp\n"
	      "\t.cfi_def_cfa_register 6\n",
	      out);
	if (call->argument_size)
		fprintf(out,
			"\t.byte 0x48, 0x83, 0xe4, -%u # and $N, %%rsp\n"
			"\t.byte 0x48, 0x83, 0xec, %u # sub $N, %%rsp\n",
			X86_64_ALIGNMENT, -call->argument_size % X86_64_ALIGNMENT);
	for (unsigned end = call->argument_size; end; end -= WORD_SIZE)
		fprintf(out, "\t.byte 0xff, 0xb5 # push N(%%rbp)\n\t.long %u\n", end + WORD_SIZE);
	fprintf(out,
		"\t%s\t%s\n"
		"\t.short %#x # leave\n"
		"\t.cfi_def_cfa 7, 8\n"
		"\t.cfi_restore 6\n",
		call->instruction, call->operand, QP_PLAIN_FORM_END_X86_64);
}

void qp_tail_call_put_aarch64(const struct qp_tail_call *call, FILE *out)
{
	fprintf(out,
		"\tstp x29, x30, [sp, -16]!\n"
		"\tmov x29, sp\n"
		"\t.cfi_def_cfa 29, 16\n"
		"\t.cfi_offset 29, -16\n"
		"\t.cfi_offset 30, -8\n"
		"\tsub sp, sp, %u\n",
		call->argument_size + call->argument_size % (2 * WORD_SIZE));
	for (unsigned at = 0; at < call->argument_size; at += WORD_SIZE)
		fprintf(out, "\tldr x30, [x29, %u]\n\tstr x30, [sp, %u]\n", at + 2 * WORD_SIZE, at);
	fprintf(out,
		"\t%s\t%s\n"
		"\t.inst %#x // sub sp, x29, 0\n"
		"\tldp x29, x30, [sp], 16\n"
		"\t.cfi_def_cfa 31, 0\n"
		"\t.cfi_restore 29\n"
		"\t.cfi_restore 30\n",
		call->instruction, call->operand, QP_PLAIN_FORM_END_AARCH64);
}
