#include "analyzer/output/printing.h"

#include <errno.h>

#define MAX_INDENTED_DEPTH 12

void qp_print_folded(FILE *out, const char *text, unsigned used, unsigned margin)
{
	g_autofree char *printable = qp_text_printable(text);
	qp_text_fold(out, printable, (struct qp_folding){ qp_output_width(out), used, margin });
}

void qp_print_paragraph(FILE *out, const char *text)
{
	qp_print_folded(out, text, 0, 0);
}

void qp_printf_paragraph(FILE *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	qp_print_paragraph(out, text);
}

void qp_print_next_paragraph(FILE *out, const char *text)
{
	if (!text)
		return;
	fputc('\n', out);
	qp_print_paragraph(out, text);
}

void qp_print_command(FILE *out, const char *command)
{
	g_autofree char *printable = qp_text_printable(command);
	fputs("  ", out);
	qp_text_fold_command(out, printable, qp_output_width(out), 2);
}

void qp_print_rows_left_out(FILE *out, size_t count)
{
	if (count)
		qp_printf_paragraph(out, "and %zu more row%s; --limit 0 shows all", count,
				    count == 1 ? "" : "s");
}

void qp_print_bystanders(FILE *out, unsigned count)
{
	if (!count)
		return;
	fputc('\n', out);
	qp_printf_paragraph(out, "Threads of other programs: %u; --all-threads shows them.", count);
}

char *qp_indent(const char *name, uint32_t depth)
{
	if (depth <= MAX_INDENTED_DEPTH)
		return g_strdup_printf("%*s%s", (int)(2 * depth), "", name);
	return g_strdup_printf("%*s[%u] %s", 2 * MAX_INDENTED_DEPTH, "", depth, name);
}

bool qp_output_finish(FILE *out, GError **error)
{
	return (fflush(out) == 0 && !ferror(out)) ||
	       qp_fail(error, "cannot write the result: %s", g_strerror(errno));
}
