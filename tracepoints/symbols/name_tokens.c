#include "tracepoints/symbols/name_tokens.h"

#include <string.h>

#define KEYWORD "operator"

bool qp_is_word_byte(char byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
	       (byte >= '0' && byte <= '9') || byte == '_' || byte == '$';
}

bool qp_name_has_at(struct qp_text name, const char *at, const char *text)
{
	while (*text && at < qp_text_end(name) && *at == *text)
		at++, text++;
	return !*text;
}

/* NUL outside the name. */
static char byte_at(struct qp_text name, const char *at, ptrdiff_t distance)
{
	ptrdiff_t index = at - name.at + distance;
	return *(index >= 0 && (size_t)index < name.length ? name.at + index : "");
}

static bool is_one_of(char byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/* Passes the first that is there of `texts`, which have a ';' after each. */
static const char *pass_one_of(struct qp_text name, const char *at, const char *texts)
{
	for (const char *end; *texts; texts = end + 1) {
		end = strchrnul(texts, ';');
		size_t length = (size_t)(end - texts);
		if ((size_t)(qp_text_end(name) - at) >= length && memcmp(at, texts, length) == 0 &&
		    !(qp_is_word_byte(end[-1]) && qp_is_word_byte(byte_at(name, at + length, 0))))
			return at + length;
	}
	return at;
}

static bool follows_keyword(struct qp_text name, const char *at)
{
	ptrdiff_t length = sizeof(KEYWORD) - 1;
	return at - name.at >= length && at[-1] == 'r' &&
	       qp_name_has_at(name, at - length, KEYWORD) &&
	       !qp_is_word_byte(byte_at(name, at, -length - 1));
}

static const char *pass_operator(struct qp_text name, const char *at)
{
	if (!follows_keyword(name, at))
		return at;
	/* In a list of patterns, "operator,main" is two. */
	char next = byte_at(name, at, 1);
	if (byte_at(name, at, 0) == ',')
		return at + (!next || is_one_of(next, "(<,=@") || qp_name_has_at(name, at, ", ["));
	return pass_one_of(name, at,
			   "();[];<=>;<<=;>>=;->*;<<;>>;<=;>=;==;!=;&&;||;++;--;->;+=;-=;*=;/=;%=;"
			   "&=;|=;^=;+;-;*;/;%;&;|;^;~;!;=;<;>; new[]; new; delete[]; delete;"
			   " co_await;");
}

/* These brackets always come in pairs. NULL if this one is not closed. */
static const char *pass_pair(struct qp_text name, const char *at, char closing)
{
	char opening = *at;
	for (size_t depth = 0; at < qp_text_end(name); at++) {
		depth += (size_t)((*at == opening) - (*at == closing));
		if (!depth)
			return at + 1;
	}
	return NULL;
}

/* The demangler writes an expression as "(N)<(3)". */
static const char *pass_comparison(struct qp_text name, const char *at)
{
	const char *end = byte_at(name, at, -1) == ')' ? pass_one_of(name, at, "<<;<=;<;>=;") : at;
	return byte_at(name, end, 0) == '(' ? end : at;
}

static const char *pass_template(struct qp_text name, const char *at)
{
	for (size_t depth = 0; at && at < qp_text_end(name);) {
		if (qp_is_word_byte(*at)) {
			at++;
			continue;
		}
		const char *end = depth ? pass_operator(name, at) : at;
		end = depth && end == at ? pass_comparison(name, at) : end;
		if (end != at) {
			at = end;
		} else if (*at == '(') {
			at = pass_pair(name, at, ')');
		} else {
			depth += (size_t)((*at == '<') - (*at == '>'));
			at++;
			if (!depth)
				return at;
		}
	}
	return NULL;
}

const char *qp_name_step(struct qp_text name, const char *at)
{
	const char *end = pass_operator(name, at);
	end = end == at ? pass_comparison(name, at) : end;
	if (end == at)
		end = *at == '<'   ? pass_template(name, at)
		      : *at == '(' ? pass_pair(name, at, ')')
				   : NULL;
	return end ? end : at + 1;
}

static unsigned read_number(struct qp_text name, const char **at)
{
	unsigned number = 0;
	for (; *at < qp_text_end(name) && **at >= '0' && **at <= '9'; ++*at)
		number = 10 * number + (unsigned)(**at - '0');
	return number;
}

static struct qp_token lambda_at(struct qp_text name, const char *at)
{
	struct qp_token token = { QP_TOKEN_LAMBDA, .at = at };
	if (qp_name_has_at(name, at, "{lambda") && (token.end = pass_pair(name, at, '}'))) {
		const char *digits = token.end - 1;
		while (digits[-1] >= '0' && digits[-1] <= '9')
			digits--;
		token.number = read_number(name, &digits);
	} else if (qp_name_has_at(name, at, "$_") && !qp_is_word_byte(byte_at(name, at, -1))) {
		const char *end = at + 2;
		token.number = read_number(name, &end) + 1;
		token.end = end > at + 2 ? end : NULL;
	}
	if (token.end)
		token.end = pass_one_of(name, token.end, "::operator();");
	return token;
}

/* The type of a conversion runs up to the parameters. */
static const char *pass_conversion(struct qp_text name, const char *at)
{
	if (!follows_keyword(name, at) || !is_one_of(*at, " \"") ||
	    is_one_of(byte_at(name, at, 1), "[|"))
		return NULL;
	while (at < qp_text_end(name) && !is_one_of(*at, ",=@") &&
	       !qp_name_has_at(name, at, " [") && (*at != '(' || at[-1] == ' '))
		at = qp_name_step(name, at);
	return at;
}

/* Go has brackets in the middle of a name, as in "main.(*Server).run". */
static const char *pass_parameters(struct qp_text name, const char *at)
{
	return *at == '(' && !is_one_of(byte_at(name, at, -1), ". ") ? pass_pair(name, at, ')')
								     : NULL;
}

static const char *pass_qualifiers(struct qp_text name, const char *at)
{
	if (byte_at(name, at, -1) != ')')
		return at;
	for (const char *end;; at = end) {
		end = pass_one_of(name, at, " const; volatile; restrict; &&; &;");
		if (end == at)
			return at;
	}
}

static const char *pass_linkage(struct qp_text name, const char *at)
{
	return qp_name_has_at(name, at, "[abi:")
		       ? pass_pair(name, at, ']')
		       : pass_one_of(name, at, "(anonymous namespace)::;");
}

/* "operator<" is set apart from its template arguments by a space. */
static const char *pass_arguments(struct qp_text name, const char *at)
{
	at += qp_name_has_at(name, at, " <") && byte_at(name, at, -1) == '<';
	return *at == '<' ? pass_template(name, at) : NULL;
}

static const char *pass_mark(struct qp_text name, const char *at)
{
	return qp_name_has_at(name, at, " [") ? pass_pair(name, at + 1, ']') : NULL;
}

static bool takes(struct qp_token *token, enum qp_token_kind kind, const char *end)
{
	token->kind = kind;
	token->end = end;
	return end && end != token->at;
}

struct qp_token qp_token_at(struct qp_text name, const char *at)
{
	if (at == qp_text_end(name))
		return (struct qp_token){ QP_TOKEN_END, .at = at, .end = at };
	struct qp_token byte = { QP_TOKEN_BYTE, .at = at, .end = at + 1 };
	if (*at != '$' && qp_is_word_byte(*at))
		return byte;
	struct qp_token token = lambda_at(name, at);
	bool is_longer = token.end || takes(&token, QP_TOKEN_SCOPE, pass_one_of(name, at, "::;")) ||
			 takes(&token, QP_TOKEN_OPERATOR, pass_operator(name, at)) ||
			 takes(&token, QP_TOKEN_CONVERSION, pass_conversion(name, at)) ||
			 takes(&token, QP_TOKEN_LINKAGE, pass_linkage(name, at)) ||
			 takes(&token, QP_TOKEN_TEMPLATE, pass_arguments(name, at)) ||
			 takes(&token, QP_TOKEN_PARAMETERS, pass_parameters(name, at)) ||
			 takes(&token, QP_TOKEN_QUALIFIER, pass_qualifiers(name, at)) ||
			 takes(&token, QP_TOKEN_MARK, pass_mark(name, at));
	return is_longer ? token : byte;
}
