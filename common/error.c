#include "common/error.h"

#include <stdio.h>

#include "common/text.h"

G_DEFINE_QUARK(qprof, qp_error)

static G_GNUC_PRINTF(3, 0) void set_error(GError **error, int code, const char *format,
					  va_list arguments)
{
	g_propagate_error(error, g_error_new_valist(QP_ERROR, code, format, arguments));
}

bool qp_fail(GError **error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	set_error(error, QP_ERROR_FAILED, format, arguments);
	va_end(arguments);
	return false;
}

bool qp_fail_usage(GError **error, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	set_error(error, QP_ERROR_USAGE, format, arguments);
	va_end(arguments);
	return false;
}

int qp_error_report(const GError *error)
{
	qp_inform("%s", error->message);
	if (error->domain == G_OPTION_ERROR)
		return QP_ERROR_USAGE;
	return error->domain == QP_ERROR ? error->code : QP_ERROR_FAILED;
}

static G_GNUC_PRINTF(2, 0) void print_message(const char *prefix, const char *format,
					      va_list arguments)
{
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *printable = qp_text_printable(*line);
		const char *opening = line == lines ? prefix : "  ";
		/* One write for each line keeps it from mixing with the program's own. */
		g_autofree char *text = NULL;
		size_t size = 0;
		FILE *out = open_memstream(&text, &size);
		fputs(opening, out);
		qp_text_fold(out, printable,
			     (struct qp_folding){ qp_terminal_width(stderr), qp_text_width(opening),
						  line == lines ? 2 : 4 });
		fclose(out);
		fputs(text, stderr);
	}
}

void qp_inform(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_message("qprof: ", format, arguments);
	va_end(arguments);
}

void qp_warn(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_message("qprof: warning: ", format, arguments);
	va_end(arguments);
}
