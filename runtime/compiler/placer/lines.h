/* Tells what a line of GCC's assembly is, given that GCC wrote it with -dP. */
#pragma once
#include <stdbool.h>

enum qp_line_kind {
	QP_LINE_OTHER,
	/* A branch may lead here, or padding begins. */
	QP_LINE_BOUNDARY,
	QP_LINE_INLINE_ASSEMBLY,
	QP_LINE_FUNCTION_TYPE,
	QP_LINE_SIZE,
	/* What an indirect call must land on: endbr64, bti or paciasp. */
	QP_LINE_LANDING_PAD,
	/* The call by which GCC says that the function may be instrumented (x86_64.specs). */
	QP_LINE_MARK,
	/* An instruction that GCC puts even into a naked function. */
	QP_LINE_FILLER,
	QP_LINE_INSTRUCTION,
	QP_LINE_RETURN,
	QP_LINE_TAIL_CALL,
	/* A return from an interrupt, a thunk's jump or a call of a hook: no sites go there. */
	QP_LINE_UNFIT,
};

struct qp_line {
	const char *text; /* without its newline */
	enum qp_line_kind kind;
};

/* `*is_inline` carries, from line to line, whether the program's own assembly is under way. */
enum qp_line_kind qp_line_classify(const char *text, bool *is_inline);

/* If the line is that directive, with a tab before and a blank after it: its operands. */
const char *qp_line_operands(const char *text, const char *directive);
