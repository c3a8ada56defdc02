#include "tracepoints/symbols/name_match.h"

#include <string.h>

#include "tracepoints/symbols/name_tokens.h"

static struct qp_text between(const char *at, const char *end)
{
	return (struct qp_text){ at, (size_t)(end - at) };
}

static bool takes(struct qp_text text, const char **at, const char *part)
{
	bool has_it = qp_name_has_at(text, *at, part);
	*at += has_it ? strlen(part) : 0;
	return has_it;
}

/* NULL if it is not there. */
static const char *find(struct qp_text text, struct qp_text part)
{
	for (size_t i = 0; i + part.length <= text.length; i++)
		if (text.at[i] == *part.at && memcmp(text.at + i, part.at, part.length) == 0)
			return text.at + i;
	return NULL;
}

/* Where a match has got to, in the pattern and in the name. */
struct place {
	const char *pattern, *name;
};

/* fnmatch() may allocate. Each loop below returns to its last wildcard, which then takes more. */
bool qp_text_matches(struct qp_text pattern, struct qp_text text)
{
	struct place at = { pattern.at, text.at }, retry = { 0 };
	while (text.length) {
		bool has_pattern = at.pattern < qp_text_end(pattern);
		if (takes(pattern, &at.pattern, "*") || takes(pattern, &at.pattern, QP_ELLIPSIS))
			retry = at;
		else if (at.name == qp_text_end(text))
			return !has_pattern;
		else if (has_pattern && (*at.pattern == '?' || *at.pattern == *at.name))
			at = (struct place){ at.pattern + 1, at.name + 1 };
		else if (retry.name)
			at = (struct place){ retry.pattern, ++retry.name };
		else
			break;
	}
	return false;
}

/* Passes a namespace that the pattern does not have. */
static bool passes_namespace(struct qp_text pattern, struct qp_text name, struct place *at)
{
	const char *end = at->name;
	if (end > name.at && qp_is_word_byte(end[-1]))
		return false;
	if (!takes(name, &end, "(anonymous namespace)"))
		while (end < qp_text_end(name) && qp_is_word_byte(*end))
			end++;
	if (end == at->name || !takes(name, &end, "::"))
		return false;
	size_t length = (size_t)(end - at->name);
	if ((size_t)(qp_text_end(pattern) - at->pattern) >= length &&
	    memcmp(at->pattern, at->name, length) == 0)
		return false;
	at->name = end;
	return true;
}

/* Here `*` is a pointer. Spaces and namespaces may be left out. */
static bool arguments_match(struct qp_text pattern, struct qp_text name)
{
	for (struct place at = { pattern.at, name.at }, retry = { 0 };;) {
		if (takes(pattern, &at.pattern, " ") || takes(name, &at.name, " "))
			continue;
		bool has_pattern = at.pattern < qp_text_end(pattern),
		     has_name = at.name < qp_text_end(name);
		if (takes(pattern, &at.pattern, QP_ELLIPSIS) || takes(pattern, &at.pattern, "..."))
			retry = at;
		else if (!has_name)
			return !has_pattern;
		else if (passes_namespace(pattern, name, &at))
			continue;
		else if (has_pattern && *at.pattern == *at.name)
			at = (struct place){ at.pattern + 1, at.name + 1 };
		else if (retry.name)
			at = (struct place){ retry.pattern, ++retry.name };
		else
			return false;
	}
}

/* Passes `?`, a set such as "[a-z]" or "[!_]", or the byte itself. NULL if it does not fit. */
static const char *match_byte(struct qp_text pattern, const char *at, char byte)
{
	const char *end = *at == '[' ? memchr(at, ']', (size_t)(qp_text_end(pattern) - at)) : NULL;
	if (!end || byte == '[')
		return *at == '?' || *at == byte ? at + 1 : NULL;
	bool is_negated = at[1] == '!' || at[1] == '^', has_it = false;
	for (at += 1 + is_negated; at < end; at++) {
		const char *last = at + 2 < end && at[1] == '-' ? at + 2 : at;
		has_it |= byte >= *at && byte <= *last;
		at = last;
	}
	return has_it != is_negated ? end + 1 : NULL;
}

struct match {
	struct qp_text pattern, name;
	bool is_whole;
};

/* For two tokens of one kind, other than bytes. */
static bool tokens_match(const struct match *match, struct qp_token wanted, struct qp_token token)
{
	if (token.kind == QP_TOKEN_LAMBDA)
		return !wanted.number || wanted.number == token.number;
	if (token.kind == QP_TOKEN_OPERATOR)
		return qp_text_equals(qp_token_text(wanted), qp_token_text(token));
	return !match->is_whole || arguments_match(qp_token_text(wanted), qp_token_text(token));
}

/* A detail of the pattern that the name may lack. */
static bool is_spare(const struct match *match, struct qp_token wanted, struct qp_token token)
{
	if (wanted.kind == QP_TOKEN_MARK)
		return find(match->name, qp_token_text(wanted)) ||
		       (!match->is_whole &&
			!qp_name_has_at(match->pattern, wanted.at, QP_COROUTINE_MARK));
	/* A C function's name has no parameters. */
	bool has_ended = token.kind == QP_TOKEN_END || token.kind == QP_TOKEN_MARK;
	return wanted.kind >= QP_TOKEN_TEMPLATE && wanted.kind != token.kind &&
	       (!match->is_whole || (wanted.kind == QP_TOKEN_PARAMETERS && has_ended));
}

static bool advance(const struct match *match, struct place *at)
{
	struct qp_token wanted = qp_token_at(match->pattern, at->pattern);
	struct qp_token token = qp_token_at(match->name, at->name);
	if (is_spare(match, wanted, token)) {
		at->pattern = wanted.end;
		return true;
	}
	at->name = token.end;
	if (wanted.kind != token.kind)
		return token.kind >= QP_TOKEN_OPERATOR;
	if (token.kind == QP_TOKEN_BYTE)
		return (at->pattern = match_byte(match->pattern, wanted.at, *token.at));
	at->pattern = wanted.end;
	return token.kind != QP_TOKEN_MARK && tokens_match(match, wanted, token);
}

static bool takes_wildcard(struct qp_text pattern, const char **at)
{
	return takes(pattern, at, QP_ELLIPSIS) ||
	       (qp_name_has_at(pattern, *at, "*") &&
		qp_token_at(pattern, *at).kind == QP_TOKEN_BYTE && takes(pattern, at, "*"));
}

static bool matches_from(const struct match *match, const char *start)
{
	for (struct place at = { match->pattern.at, start }, retry = { 0 };;) {
		if (takes_wildcard(match->pattern, &at.pattern)) {
			retry = at;
		} else if (at.pattern == qp_text_end(match->pattern) &&
			   at.name == qp_text_end(match->name)) {
			return true;
		} else if (!advance(match, &at)) {
			if (!retry.name || retry.name == qp_text_end(match->name))
				return false;
			retry.name = qp_token_at(match->name, retry.name).end;
			at = retry;
		}
	}
}

static bool matches_tail(struct match match)
{
	const char *start = match.pattern.at;
	bool is_anchored = takes(match.pattern, &start, "::");
	match.pattern = between(start, qp_text_end(match.pattern));
	if (!match.name.length)
		return false;
	if (matches_from(&match, match.name.at))
		return true;
	/* A signature may begin with words of its own, such as its result's type. */
	bool is_signature = memchr(match.name.at, '(', match.name.length);
	for (struct qp_token token = qp_token_at(match.name, match.name.at);
	     token.kind && !is_anchored; token = qp_token_at(match.name, token.end)) {
		bool ends_word = token.kind == QP_TOKEN_BYTE && *token.at == ' ' && is_signature;
		if ((token.kind == QP_TOKEN_SCOPE || ends_word) && matches_from(&match, token.end))
			return true;
	}
	return false;
}

/* With no details, so that each of its stars is a wildcard. */
static bool is_plain(struct qp_text pattern)
{
	struct qp_token token = qp_token_at(pattern, pattern.at);
	while (token.kind == QP_TOKEN_BYTE || token.kind == QP_TOKEN_SCOPE)
		token = qp_token_at(pattern, token.end);
	return token.kind == QP_TOKEN_END;
}

/* "parse" of a perf map's "JS:*parse /app.js:3:9" or "py::parse:/app.py". Empty for other names. */
static struct qp_text script_function(struct qp_text symbol)
{
	const char *at = symbol.at;
	char last = ' ';
	if (takes(symbol, &at, "py::"))
		last = ':';
	else if (takes(symbol, &at, "JS:") || takes(symbol, &at, "LazyCompile:"))
		at += at < qp_text_end(symbol) && strchr("~^+*", *at); /* which compiler made it */
	else
		return (struct qp_text){ at, 0 };
	const char *end = memchr(at, last, (size_t)(qp_text_end(symbol) - at));
	return between(at, end ? end : qp_text_end(symbol));
}

static bool matches_function(struct qp_text pattern, const struct qp_named *named)
{
	struct qp_text source =
		named->symbol.length ? qp_source_name(named->symbol) : named->symbol;
	return matches_tail((struct match){ pattern, named->name, named->is_whole }) ||
	       (named->symbol.length && qp_text_matches(pattern, script_function(named->symbol))) ||
	       (qp_text_matches(pattern, named->name) && is_plain(pattern)) ||
	       matches_tail((struct match){ pattern, named->symbol, named->is_whole }) ||
	       (source.length < named->symbol.length &&
		matches_tail((struct match){ pattern, source, named->is_whole }));
}

static bool matches_label(struct qp_text pattern, struct qp_text label)
{
	return qp_text_matches(pattern, label) ||
	       matches_tail((struct match){ pattern, label, true });
}

static bool matches_path(struct qp_text pattern, struct qp_text path)
{
	const char *slash = path.length ? memrchr(path.at, '/', path.length) : NULL;
	return qp_text_matches(pattern, path) ||
	       (slash && qp_text_matches(pattern, between(slash + 1, qp_text_end(path))));
}

/* "block::run" is a C++ name. */
static bool take_prefix(struct qp_text *pattern, const char *prefix)
{
	const char *at = pattern->at;
	if (!takes(*pattern, &at, prefix) || at == qp_text_end(*pattern) || *at == ':')
		return false;
	*pattern = between(at, qp_text_end(*pattern));
	return true;
}

bool qp_name_matches(struct qp_text pattern, const struct qp_named *named)
{
	/* A table marks an estimated row so. */
	take_prefix(&pattern, "~ ");
	if (take_prefix(&pattern, "module:"))
		return matches_path(pattern, named->path);
	const char *mark = find(pattern, qp_text_of(QP_BLOCK_MARK));
	if (mark)
		return matches_label(between(pattern.at, mark), named->label);
	if (take_prefix(&pattern, "block:"))
		return matches_label(pattern, named->label);
	if (pattern.length && matches_label(pattern, named->label))
		return true;
	/* The row of several functions at one address is named for all of them. */
	for (const char *at = pattern.at; at < qp_text_end(pattern);
	     takes(pattern, &at, QP_NAME_SEPARATOR)) {
		const char *end =
			find(between(at, qp_text_end(pattern)), qp_text_of(QP_NAME_SEPARATOR));
		end = end ? end : qp_text_end(pattern);
		if (matches_function(between(at, end), named))
			return true;
		at = end;
	}
	return false;
}

struct qp_text qp_take_pattern(struct qp_text *list)
{
	const char *at = list->at;
	while (takes(*list, &at, " "))
		continue;
	struct qp_token token = qp_token_at(*list, at);
	while (token.kind && !(token.kind == QP_TOKEN_BYTE && *token.at == ','))
		token = qp_token_at(*list, token.end);
	*list = between(token.end, qp_text_end(*list));
	return between(at, token.at);
}
