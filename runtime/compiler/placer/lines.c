#include "runtime/compiler/placer/lines.h"

#include <ctype.h>
#include <string.h>

static bool begins(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *qp_line_operands(const char *text, const char *directive)
{
	if (*text != '\t' || !begins(text + 1, directive))
		return NULL;
	text += 1 + strlen(directive);
	return isblank((unsigned char)*text) ? text + 1 : NULL;
}

/* As in "ret  # 25 [c=0 l=1]  simple_return_internal". Empty if the line has none. */
static const char *pattern_of(const char *text)
{
	const char *cost = strstr(text, "\t[c="), *end = cost ? strchr(cost, ']') : NULL;
	return end ? end + 1 + strspn(end + 1, " *") : "";
}

static enum qp_line_kind classify_instruction(const char *text)
{
	const char *pattern = pattern_of(text);
	if (begins(text, "\tendbr64") || begins(pattern, "bti_") || begins(pattern, "paci"))
		return QP_LINE_LANDING_PAD;
	if (begins(pattern, "interrupt_return") || strstr(text, "__cyg_profile_func_enter"))
		return QP_LINE_UNFIT;
	if (begins(pattern, "sibcall"))
		return strstr(text, ".LTHUNK") ? QP_LINE_UNFIT : QP_LINE_TAIL_CALL;
	if (begins(pattern, "simple_return") || begins(pattern, "do_return"))
		return QP_LINE_RETURN;
	/* With -mfunction-return=thunk, GCC does not name the pattern. */
	if (begins(text, "\tjmp\t__x86_return_thunk"))
		return QP_LINE_TAIL_CALL;
	if (!*pattern || strcmp(pattern, "nop") == 0 || strcmp(pattern, "ud2") == 0)
		return QP_LINE_FILLER;
	return QP_LINE_INSTRUCTION;
}

enum qp_line_kind qp_line_classify(const char *text, bool *is_inline)
{
	if (begins(text, "#APP") || begins(text, "#NO_APP")) {
		*is_inline = begins(text, "#APP");
		return *is_inline ? QP_LINE_INLINE_ASSEMBLY : QP_LINE_OTHER;
	}
	if (*is_inline)
		return QP_LINE_INLINE_ASSEMBLY;
	if ((begins(text, "1:\tcall") || begins(text, "\tcall")) && strstr(text, "__qprof_mark"))
		return QP_LINE_MARK;
	if (qp_line_operands(text, ".type"))
		return strstr(text, ", @function") || strstr(text, ", %function")
			       ? QP_LINE_FUNCTION_TYPE
			       : QP_LINE_OTHER;
	if (qp_line_operands(text, ".size"))
		return QP_LINE_SIZE;
	if (qp_line_operands(text, ".p2align") || isdigit((unsigned char)*text) ||
	    (begins(text, ".L") && isdigit((unsigned char)text[2])))
		return QP_LINE_BOUNDARY;
	return *text == '\t' && isalpha((unsigned char)text[1]) ? classify_instruction(text)
								: QP_LINE_OTHER;
}
