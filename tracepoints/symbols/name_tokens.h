/*
 * Cuts a demangled name, or what a user typed for one, into tokens. Any text can be cut: a bracket
 * that is never closed is a character like any other. Nothing here allocates or recurses.
 */
#pragma once
#include "tracepoints/symbols/symbol_name.h"

/* Stands for what was left out of a name. */
#define QP_ELLIPSIS "…"

enum qp_token_kind {
	QP_TOKEN_END,
	QP_TOKEN_BYTE,
	QP_TOKEN_SCOPE,  /* "::" */
	QP_TOKEN_LAMBDA, /* "{lambda(int)#2}" or Clang's "$_1", with any "::operator()" after it */
	/* The rest are details, which a user may leave out. */
	QP_TOKEN_OPERATOR,   /* the "+=" or " new" after "operator" */
	QP_TOKEN_CONVERSION, /* the " bool" after "operator" */
	QP_TOKEN_TEMPLATE,   /* "<int, 3>" */
	QP_TOKEN_PARAMETERS, /* "(int, char)" */
	QP_TOKEN_QUALIFIER,  /* " const &" */
	QP_TOKEN_MARK,       /* " [inlined]" */
	QP_TOKEN_LINKAGE,    /* "[abi:cxx11]" or "(anonymous namespace)::" */
};

struct qp_token {
	enum qp_token_kind kind;
	unsigned number; /* of a lambda, from 1; 0 if it has none */
	const char *at, *end;
};

/* `at` is the name's start, or the end of one of its tokens. */
struct qp_token qp_token_at(struct qp_text name, const char *at);

static inline struct qp_text qp_token_text(struct qp_token token)
{
	return (struct qp_text){ token.at, (size_t)(token.end - token.at) };
}

/* For a walk through arguments: passes one byte, an operator's sign, or a pair of brackets. */
const char *qp_name_step(struct qp_text name, const char *at);

bool qp_is_word_byte(char byte);
/* Whether the name goes on with `text` at `at`. */
bool qp_name_has_at(struct qp_text name, const char *at, const char *text);
