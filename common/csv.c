#include "common/csv.h"

#include <glib.h>

char *qp_csv_field(const char *text)
{
	GString *field = g_string_new(text);
	if (*text && strchr("=+-@\t\r", *text))
		g_string_prepend_c(field, '\'');
	if (strpbrk(text, ",\"\r\n")) {
		g_string_replace(field, "\"", "\"\"", 0);
		g_string_prepend_c(field, '"');
		g_string_append_c(field, '"');
	}
	return g_string_free(field, FALSE);
}
