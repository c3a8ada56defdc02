#include "analyzer/symbols/spelling.h"

#include <string.h>

#include "analyzer/symbols/callee_name.h"
#include "tracepoints/symbols/name_match.h"
#include "tracepoints/symbols/name_tokens.h"

char *qp_origin_mark(const struct qp_function *function)
{
	if (function->kind == QP_FUNCTION_LABEL)
		return g_strdup(QP_BLOCK_MARK);
	return function->file ? qp_line_mark(function->file, function->line)
			      : qp_offset_mark(function);
}

char *qp_offset_mark(const struct qp_function *function)
{
	return qp_binary_mark(function->module ? function->module->path : NULL, function->offset);
}

/* A callback's name without its owner, and without any binder. The caller frees it. */
static char *callee_of(const struct qp_function *callback)
{
	g_autofree char *symbol = g_strndup(callback->name, callback->owner_at);
	return qp_callee_name(symbol);
}

void qp_short_names_add_function(struct qp_short_names *names, const struct qp_function *function)
{
	g_autofree char *callee = function->owner_at ? callee_of(function) : NULL;
	qp_short_names_add(names, callee ? callee : function->name);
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
	if (function->owner_at) {
		g_autofree char *callee = callee_of(function);
		g_autofree char *name = qp_short_names_find(others, callee);
		return g_strconcat(name, function->name + function->owner_at, NULL);
	}
	/* A label that ends in a mark stands for a function, such as an inherited callback. */
	if (function->kind == QP_FUNCTION_LABEL && !g_str_has_suffix(function->name, "]"))
		return g_strdup(function->name);
	g_autofree char *name = qp_short_names_find(others, function->name);
	bool needs_line = function->file && (strstr(name, QP_COROUTINE_MARK) || is_lambda(name));
	g_autofree char *origin = needs_line ? qp_origin_mark(function) : NULL;
	return g_strconcat(name, origin, NULL);
}

/* A word may name its node, its trigger, what it calls, or the class or function that has that. */
static bool callback_has(const struct qp_function *callback, const char *callee, const char *word)
{
	g_auto(GStrv) known = g_strsplit_set(callback->name + callback->owner_at, " []", -1);
	g_autofree char *member = g_strconcat(word, "::*", NULL);
	struct qp_named named = { .name = qp_text_of(callee), .is_whole = true };
	return g_strv_contains((const char *const *)known, word) ||
	       qp_name_matches(qp_text_of(word), &named) ||
	       qp_name_matches(qp_text_of(member), &named);
}

bool qp_callback_matches(const struct qp_function *callback, const char *words)
{
	if (!callback->owner_at)
		return false;
	g_autofree char *callee = callee_of(callback);
	g_autofree char *whole = g_strconcat(callee, callback->name + callback->owner_at, NULL);
	if (qp_name_matches(qp_text_of(words),
			    &(struct qp_named){ .name = qp_text_of(whole), .is_whole = true }))
		return true;
	g_auto(GStrv) each = g_strsplit_set(words, " []", -1);
	bool has_any = false;
	for (char **word = each; *word; word++) {
		if (**word && !callback_has(callback, callee, *word))
			return false;
		has_any |= **word != '\0';
	}
	return has_any;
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
