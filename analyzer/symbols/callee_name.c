#include "analyzer/symbols/callee_name.h"

#include <glib.h>
#include <string.h>

#include "tracepoints/symbols/name_tokens.h"

#define MAX_NESTING 8

/* The binders of libstdc++ and libc++, and which template argument holds the callee. */
static const struct binder {
	const char *name;
	unsigned argument;
	bool lists_bound_types; /* in parentheses, as if the callee were a function's result */
} binders[] = {
	{ "std::_Bind<", 0, true },
	{ "std::_Bind_result<", 1, true },
	{ "std::_Bind_front<", 0, false },
	{ "std::_Mem_fn<", 0, false },
	{ "std::__1::__bind<", 0, false },
	{ "std::__1::__bind_r<", 1, false },
	{ "std::reference_wrapper<", 0, false },
};

static struct qp_text between(const char *at, const char *end)
{
	while (at < end && *at == ' ')
		at++;
	while (at < end && end[-1] == ' ')
		end--;
	return (struct qp_text){ at, (size_t)(end - at) };
}

/* `list` is what a pair of brackets holds. Empty if it has no such argument. */
static struct qp_text argument_of(struct qp_text list, unsigned index)
{
	const char *start = list.at, *at = list.at;
	for (; at < qp_text_end(list); at = qp_name_step(list, at)) {
		if (*at != ',')
			continue;
		if (!index)
			break;
		index--;
		start = at + 1;
	}
	return between(index ? at : start, at);
}

/* The type without the parentheses at its end, if it has any. */
static struct qp_text without_last_list(struct qp_text type)
{
	const char *last = type.at;
	for (const char *at = type.at; at < qp_text_end(type); at = qp_name_step(type, at))
		last = at;
	return last < qp_text_end(type) && *last == '(' ? between(type.at, last) : type;
}

/* For "RESULT (CLASS::*)(PARAMETERS)" and "RESULT (*)(PARAMETERS)". NULL for any other type. */
static char *name_pointer(struct qp_text type)
{
	for (const char *at = type.at, *end; at < qp_text_end(type); at = end) {
		end = qp_name_step(type, at);
		if (*at != '(' || end - at < 3 || !qp_name_has_at(type, end, "("))
			continue;
		struct qp_text pointer = without_last_list(between(at + 1, end - 1));
		g_autofree char *scope = g_strndup(pointer.at, pointer.length);
		if (g_str_equal(scope, "*") || g_str_has_suffix(scope, "::*"))
			return g_strdup_printf("%.*s{%s}%.*s", (int)pointer.length - 1, scope,
					       scope[1] ? "method" : "function",
					       (int)(qp_text_end(type) - end), end);
	}
	return NULL;
}

static const struct binder *binder_of(struct qp_text name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(binders); i++)
		if (qp_name_has_at(name, name.at, binders[i].name) &&
		    qp_name_step(name, name.at + strlen(binders[i].name) - 1) ==
			    qp_text_end(name) &&
		    qp_text_end(name)[-1] == '>')
			return &binders[i];
	return NULL;
}

char *qp_callee_name(const char *name)
{
	struct qp_text callee = qp_text_of(name);
	const struct binder *binder;
	for (int depth = 0; depth < MAX_NESTING && (binder = binder_of(callee)); depth++) {
		struct qp_text type = argument_of(
			between(callee.at + strlen(binder->name), qp_text_end(callee) - 1),
			binder->argument);
		char *pointed_to = name_pointer(type);
		if (pointed_to)
			return pointed_to;
		type = binder->lists_bound_types ? without_last_list(type) : type;
		if (!type.length)
			break;
		callee = type;
	}
	return g_strndup(callee.at, callee.length);
}
