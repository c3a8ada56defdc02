#include "analyzer/output/printing.h"

#include <errno.h>

#define MAX_INDENTED_DEPTH 12

unsigned qp_output_width(FILE *out)
{
	unsigned width = qp_terminal_width(out);
	if (width)
		return width;
	const char *columns = g_getenv("COLUMNS");
	return columns ? (unsigned)MIN(g_ascii_strtoull(columns, NULL, 10), G_MAXUINT16) : 0;
}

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
	unsigned width = qp_output_width(out);
	const char *rest = printable;
	bool is_quoted = false;
	fputs("  ", out);
	while (width && qp_text_width(rest) + 2 > width && *rest) {
		const char *end = qp_text_fitting(rest, MAX(width, 8) - 4);
		end -= end[-1] == '\\' && end - 1 > rest;
		for (; rest < end; fputc(*rest++, out))
			is_quoted ^= *rest == '\'' &&
				     (is_quoted || rest == printable || rest[-1] != '\\');
		fputs(is_quoted ? "'\\\n'" : "\\\n", out);
	}
	fprintf(out, "%s\n", rest);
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
