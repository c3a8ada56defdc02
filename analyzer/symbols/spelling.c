#include "analyzer/symbols/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#include "tracepoints/symbols/name_tokens.h"

#define CLONE_MARK " [clone "

static void append_demangled(GString *shown, struct qp_text symbol)
{
	static const char *const marks[] = {
		[QP_NO_COROUTINE] = "",
		[QP_COROUTINE_FIRST_LEG] = QP_COROUTINE_MARK "first leg]",
		[QP_COROUTINE_LEG] = QP_COROUTINE_MARK "leg]",
		[QP_COROUTINE_CLEANUP] = QP_COROUTINE_MARK "cleanup]",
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

char *qp_origin_mark(const struct qp_function *function)
{
	if (function->kind == QP_FUNCTION_LABEL)
		return g_strdup(" [block]");
	if (function->file) {
		g_autofree char *file = g_path_get_basename(function->file);
		return g_strdup_printf(" [%s:%u]", file, function->line);
	}
	const char *path = function->module ? function->module->path : NULL;
	g_autofree char *binary = path ? g_path_get_basename(path) : g_strdup("");
	return g_strdup_printf(" [%s+0x%" PRIx64 "]", binary, function->offset);
}

static bool is_lambda(const char *name)
{
	struct qp_text text = qp_text_of(name);
	enum qp_token_kind last = QP_TOKEN_END;
	for (struct qp_token token = qp_token_at(text, name); token.kind;
	     token = qp_token_at(text, token.end))
		last = token.kind <= QP_TOKEN_LAMBDA ? token.kind : last;
	return last == QP_TOKEN_LAMBDA;
}

char *qp_short_name(struct qp_short_names *others, const struct qp_function *function)
{
	/* A label that ends in a mark stands for a function: an inlined one, or a callback. */
	if (function->kind == QP_FUNCTION_LABEL && !g_str_has_suffix(function->name, "]"))
		return g_strdup(function->name);
	g_autofree char *name = qp_short_names_find(others, function->name);
	bool needs_line = function->file && (strstr(name, QP_COROUTINE_MARK) || is_lambda(name));
	g_autofree char *origin = needs_line ? qp_origin_mark(function) : NULL;
	return g_strconcat(name, origin, NULL);
}

static char *without_marks(const char *name)
{
	const char *mark = strstr(name, CLONE_MARK);
	mark = mark ? mark : strstr(name, QP_COROUTINE_MARK);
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
