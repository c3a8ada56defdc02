#include "analyzer/symbols/spelling.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#include "tracepoints/symbols/symbol_name.h"

#define COROUTINE_MARK " [coroutine "
#define CLONE_MARK " [clone "

static void append_demangled(GString *shown, struct qp_text symbol)
{
	static const char *const marks[] = {
		[QP_NO_COROUTINE] = "",
		[QP_COROUTINE_FIRST_LEG] = COROUTINE_MARK "first leg]",
		[QP_COROUTINE_LEG] = COROUTINE_MARK "leg]",
		[QP_COROUTINE_CLEANUP] = COROUTINE_MARK "cleanup]",
	};
	enum qp_coroutine_part part = qp_coroutine_part(symbol, &symbol);
	g_autofree char *mangled = g_strndup(symbol.at, symbol.length);
	char *plain = cplus_demangle(mangled, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	g_string_append_printf(shown, "%s%s", plain ? plain : mangled, marks[part]);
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

static char *without_marks(const char *name)
{
	const char *mark = strstr(name, CLONE_MARK);
	mark = mark ? mark : strstr(name, COROUTINE_MARK);
	return g_strndup(name,
			 mark ? (size_t)(mark - name) : qp_source_name(qp_text_of(name)).length);
}

char **qp_spellings_of(const char *shown)
{
	GPtrArray *spellings = g_ptr_array_new();
	while (shown) {
		struct qp_text text = qp_take_name(&shown);
		char *name = g_strndup(text.at, text.length);
		g_ptr_array_add(spellings, name);
		g_ptr_array_add(spellings, without_marks(name));
	}
	g_ptr_array_add(spellings, NULL);
	return (char **)g_ptr_array_free(spellings, FALSE);
}
