#include "analyzer/symbols/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares it again */
#include <libiberty/demangle.h>

#include "tracepoints/symbols/name_match.h"
#include "tracepoints/symbols/name_tokens.h"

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

char *qp_origin_mark(const struct qp_function *function)
{
	if (function->kind == QP_FUNCTION_LABEL)
		return g_strdup(QP_BLOCK_MARK);
	if (function->file) {
		g_autofree char *file = g_path_get_basename(function->file);
		return g_strdup_printf(" [%s:%u]", file, function->line);
	}
	return qp_offset_mark(function);
}

char *qp_offset_mark(const struct qp_function *function)
{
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

bool qp_function_matches(const struct qp_function *function, const char *pattern)
{
	const char *path = function->module ? function->module->path : NULL;
	struct qp_named named = { .path = qp_text_of(path ? path : ""), .is_whole = true };
	if (function->kind == QP_FUNCTION_LABEL) {
		named.label = qp_text_of(function->name);
		return qp_name_matches(qp_text_of(pattern), &named);
	}
	g_autofree char *origin = qp_origin_mark(function);
	for (const char *names = function->name; names;) {
		named.symbol = qp_take_name(&names);
		g_autofree char *marked =
			g_strdup_printf("%.*s%s", (int)named.symbol.length, named.symbol.at,
					g_str_has_suffix(pattern, origin) ? origin : "");
		named.name = qp_text_of(marked);
		if (qp_name_matches(qp_text_of(pattern), &named))
			return true;
	}
	return false;
}

bool qp_is_cut_from(const char *cut, const char *label)
{
	return strstr(cut, QP_ELLIPSIS) && qp_text_matches(qp_text_of(cut), qp_text_of(label));
}
