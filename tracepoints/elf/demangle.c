#include "tracepoints/elf/demangle.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#include "tracepoints/symbols/symbol_name.h"

static void append_demangled(GString *shown, struct qp_text symbol)
{
	enum qp_coroutine_part part = qp_coroutine_part(symbol, &symbol);
	g_autofree char *mangled = g_strndup(symbol.at, symbol.length);
	char *plain = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	g_string_append_printf(shown, "%s%s", plain ? plain : mangled, qp_coroutine_mark(part));
	free(plain);
}

char *qp_shown_name(const char *names)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	while (names) {
		append_demangled(shown, qp_take_name(&names));
		g_string_append(shown, names ? QP_NAME_SEPARATOR : "");
	}
	return g_utf8_make_valid(shown->str, -1);
}

char *qp_line_mark(const char *file, uint32_t line)
{
	g_autofree char *name = g_path_get_basename(file);
	return g_strdup_printf(" [%s:%u]", name, line);
}

char *qp_binary_mark(const char *path, uint64_t offset)
{
	g_autofree char *name = path ? g_path_get_basename(path) : g_strdup("");
	return g_strdup_printf(" [%s+0x%" PRIx64 "]", name, offset);
}
