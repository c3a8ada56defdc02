#include "analyzer/symbols/abridged_name.h"

#include <glib.h>
#include <string.h>

#include "tracepoints/symbols/name_tokens.h"

/* What becomes of a byte of the whole name. It only ever moves down this list. */
enum fate {
	ELIDED,  /* a run of these is one QP_ELLIPSIS */
	DROPPED, /* without a sign, as a namespace is */
	SHOWN,
};

struct qp_abridged_name {
	struct qp_text whole;
	GArray *tokens;
	guint first; /* the first token that is shown */
	guint8 *fates;
	bool is_verbatim;
	char *path, *text; /* `text` is NULL until it is asked for */
};

static struct qp_token *token_at(const struct qp_abridged_name *name, guint index)
{
	return &g_array_index(name->tokens, struct qp_token, index);
}

static guint8 *fate_of(const struct qp_abridged_name *name, const char *at)
{
	return name->fates + (at - name->whole.at);
}

static void raise_fate(struct qp_abridged_name *name, const char *at, const char *end,
		       enum fate fate)
{
	for (; at < end; at++)
		*fate_of(name, at) = MAX(*fate_of(name, at), fate);
}

static void show_brackets(struct qp_abridged_name *name, const char *at, const char *end)
{
	raise_fate(name, at, at + 1 + (*at == ' '), SHOWN);
	raise_fate(name, end - 1, end, SHOWN);
}

static bool is_group(const char *at, const char *end)
{
	return end - at > 1 && ((*at == '<' && end[-1] == '>') || (*at == '(' && end[-1] == ')'));
}

/* Shows a type, but not what its own brackets hold. */
static void show_outline(struct qp_abridged_name *name, const char *at, const char *limit,
			 bool with_namespaces)
{
	for (const char *end; at < limit; at = end) {
		end = at;
		while (end < limit && qp_is_word_byte(*end))
			end++;
		if (qp_name_has_at(name->whole, at, "(anonymous namespace)"))
			end = strchr(at, ')') + 1;
		if (end > at && qp_name_has_at(name->whole, end, "::")) {
			end += 2;
			raise_fate(name, at, end, with_namespaces ? SHOWN : DROPPED);
			continue;
		}
		end = end > at ? end : qp_name_step(name->whole, at);
		if (is_group(at, end))
			show_brackets(name, at, end);
		else
			raise_fate(name, at, end, SHOWN);
	}
}

static void show_least(struct qp_abridged_name *name, const struct qp_token *token)
{
	/* Rust's "<Type as Trait>::method" has no other name for its type. */
	if (token->kind == QP_TOKEN_TEMPLATE && token->at == name->whole.at)
		show_outline(name, token->at + 1, token->end - 1, false);
	if (token->kind == QP_TOKEN_TEMPLATE)
		show_brackets(name, token->at, token->end);
	else if (token->kind == QP_TOKEN_CONVERSION)
		show_outline(name, token->at, token->end, false);
	else if (token->kind <= QP_TOKEN_OPERATOR ||
		 (token->kind == QP_TOKEN_MARK && !g_str_has_prefix(token->at, " [clone ")))
		raise_fate(name, token->at, token->end, SHOWN);
}

/* How many names of the scope it takes to reach the function that the last lambda is in. */
static guint least_scopes(const struct qp_abridged_name *name)
{
	guint scopes = 2;
	for (guint i = name->tokens->len, passed = 0; i-- && passed < scopes;) {
		passed += token_at(name, i)->kind == QP_TOKEN_SCOPE;
		scopes += token_at(name, i)->kind == QP_TOKEN_LAMBDA;
	}
	return scopes;
}

struct qp_abridged_name *qp_abridged_name_create(const char *whole)
{
	struct qp_abridged_name *name = g_new0(struct qp_abridged_name, 1);
	name->whole = qp_text_of(whole);
	name->tokens = g_array_new(FALSE, FALSE, sizeof(struct qp_token));
	name->fates = g_malloc0(name->whole.length + 1);
	GString *path = g_string_new(NULL);
	for (struct qp_token token = qp_token_at(name->whole, whole); token.kind;
	     token = qp_token_at(name->whole, token.end)) {
		g_array_append_val(name->tokens, token);
		show_least(name, &token);
		if (token.kind <= QP_TOKEN_SCOPE)
			g_string_append_len(path, token.at, token.end - token.at);
	}
	name->path = g_string_free(path, FALSE);
	name->first = name->tokens->len + 1;
	for (guint scopes = least_scopes(name); scopes; scopes--)
		qp_abridged_name_add_scope(name);
	return name;
}

void qp_abridged_name_destroy(struct qp_abridged_name *name)
{
	g_array_unref(name->tokens);
	g_free(name->fates);
	g_free(name->path);
	g_free(name->text);
	g_free(name);
}

const char *qp_abridged_name_whole(struct qp_abridged_name *name)
{
	return name->whole.at;
}

const char *qp_abridged_name_path(struct qp_abridged_name *name)
{
	return name->path;
}

static void append_token(GString *text, const struct qp_abridged_name *name,
			 const struct qp_token *token)
{
	if (token->kind == QP_TOKEN_LAMBDA && token->number) {
		g_string_append_printf(text, "{lambda#%u}", token->number);
		return;
	}
	if (*fate_of(name, token->at) != SHOWN)
		return;
	for (const char *at = token->at; at < token->end; at++) {
		if (*fate_of(name, at) == SHOWN)
			g_string_append_c(text, *at);
		else if (*fate_of(name, at) == ELIDED && *fate_of(name, at - 1) != ELIDED)
			g_string_append(text, QP_ELLIPSIS);
	}
}

const char *qp_abridged_name_text(struct qp_abridged_name *name)
{
	if (name->is_verbatim)
		return name->whole.at;
	if (!name->text) {
		GString *text = g_string_new(NULL);
		for (guint i = name->first; i < name->tokens->len; i++)
			append_token(text, name, token_at(name, i));
		name->text = g_string_free(text, FALSE);
	}
	return name->text;
}

bool qp_abridged_name_add_scope(struct qp_abridged_name *name)
{
	if (!name->first)
		return false;
	do
		name->first--;
	while (name->first && token_at(name, name->first - 1)->kind != QP_TOKEN_SCOPE);
	g_clear_pointer(&name->text, g_free);
	return true;
}

/* One argument, and the brackets around its list. */
struct argument {
	const char *opening, *closing;
	const char *at, *end;
};

/* The argument that holds `place`, and in `*inner` the brackets within it that do, if any. */
static struct argument find_argument(const struct qp_abridged_name *name, struct qp_text list,
				     const char *place, struct qp_text *inner)
{
	struct argument argument = { list.at, list.at + list.length - 1, list.at + 1, list.at + 1 };
	*inner = (struct qp_text){ 0 };
	while (argument.end < argument.closing) {
		const char *at = argument.end, *end = qp_name_step(name->whole, at);
		bool separates = *at == ',' && at[1] == ' ';
		if (separates && at >= place)
			break;
		if (separates)
			argument.at = ++end;
		else if (is_group(at, end) && at < place && place < end)
			*inner = (struct qp_text){ at, (size_t)(end - at) };
		argument.end = MIN(end, argument.closing);
	}
	return argument;
}

static void show_commas(struct qp_abridged_name *name, struct argument argument)
{
	if (argument.at > argument.opening + 1)
		raise_fate(name, argument.at - 2, argument.at, SHOWN);
	if (argument.end < argument.closing)
		raise_fate(name, argument.end, argument.end + 2, SHOWN);
}

/* However deep the place lies, only its argument and the one around that are shown. */
static void reveal_argument(struct qp_abridged_name *name, struct qp_text list, const char *place,
			    bool with_namespaces)
{
	struct argument outer = { 0 }, argument = { 0 };
	guint depth = 0;
	for (; list.at; depth++) {
		outer = argument;
		argument = find_argument(name, list, place, &list);
	}
	if (depth > 1)
		show_outline(name, outer.at, outer.end, false);
	if (depth == 2)
		show_commas(name, outer);
	show_outline(name, argument.at, argument.end, with_namespaces);
	show_commas(name, argument);
}

/* What follows the parameters reads badly without them, and so does its absence. */
static void show_parameters_before(struct qp_abridged_name *name, guint index)
{
	while (index-- && token_at(name, index)->kind >= QP_TOKEN_PARAMETERS)
		if (token_at(name, index)->kind == QP_TOKEN_PARAMETERS)
			show_brackets(name, token_at(name, index)->at, token_at(name, index)->end);
}

void qp_abridged_name_reveal(struct qp_abridged_name *name, size_t offset, enum qp_reveal how)
{
	const char *place = name->whole.at + offset;
	guint index = 0;
	while (index < name->tokens->len && token_at(name, index)->end <= place)
		index++;
	while (name->first > index)
		qp_abridged_name_add_scope(name);
	g_clear_pointer(&name->text, g_free);
	name->is_verbatim |= how == QP_REVEAL_ALL;
	show_parameters_before(name, index);
	if (index == name->tokens->len)
		return;
	struct qp_token *token = token_at(name, index);
	if (token->kind == QP_TOKEN_TEMPLATE || token->kind == QP_TOKEN_PARAMETERS) {
		const char *opening = token->at + (*token->at == ' ');
		show_brackets(name, token->at, token->end);
		reveal_argument(name, (struct qp_text){ opening, (size_t)(token->end - opening) },
				place, how == QP_REVEAL_NAMESPACES);
		return;
	}
	/* Clang numbers the lambdas of each signature apart, so the signature may be needed. */
	if (token->kind == QP_TOKEN_LAMBDA)
		token->number = 0;
	raise_fate(name, token->at, token->end, SHOWN);
}
