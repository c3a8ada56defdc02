#include "tracepoints/symbols/patterns.h"

#include <string.h>

#include "tracepoints/symbols/qualified_name.h"
#include "tracepoints/symbols/symbol_name.h"

/* A block, or one of the functions at an address. What does not apply is empty. */
struct candidate {
	struct qp_text label, symbol, source_name, path, file_name;
	char qualified[256]; /* of a C++ function */
	struct qp_pattern_set *matched;
};

struct pattern {
	const char *at, *end;
};

/* fnmatch() may allocate. This knows only `*` and `?`. */
static bool matches(struct pattern pattern, struct qp_text text)
{
	const char *after_star = NULL;
	for (size_t i = 0, retry = 0; i < text.length;) {
		if (pattern.at < pattern.end && *pattern.at == '*') {
			after_star = ++pattern.at;
			retry = i;
		} else if (pattern.at < pattern.end &&
			   (*pattern.at == '?' || *pattern.at == text.at[i])) {
			pattern.at++;
			i++;
		} else if (after_star) {
			pattern.at = after_star;
			i = ++retry;
		} else {
			return false;
		}
	}
	while (pattern.at < pattern.end && *pattern.at == '*')
		pattern.at++;
	return text.length && pattern.at == pattern.end;
}

static bool take_prefix(struct pattern *pattern, const char *prefix)
{
	size_t length = strlen(prefix);
	bool has_it = (size_t)(pattern->end - pattern->at) > length &&
		      memcmp(pattern->at, prefix, length) == 0 && pattern->at[length] != ':';
	pattern->at += has_it ? length : 0;
	return has_it;
}

static bool selects(struct pattern pattern, const struct candidate *candidate)
{
	if (take_prefix(&pattern, "block:"))
		return matches(pattern, candidate->label);
	if (take_prefix(&pattern, "module:"))
		return matches(pattern, candidate->path) || matches(pattern, candidate->file_name);
	if (matches(pattern, candidate->label) || matches(pattern, candidate->symbol) ||
	    matches(pattern, candidate->source_name))
		return true;
	/* A name that was copied from a report ends in its parameters. */
	const char *parameters = memchr(pattern.at, '(', (size_t)(pattern.end - pattern.at));
	pattern.end = parameters ? parameters : pattern.end;
	return matches(pattern, qp_text_of(candidate->qualified));
}

static struct pattern next_pattern(const char **list)
{
	struct pattern pattern = { *list, strchrnul(*list, ',') };
	*list = pattern.end + (*pattern.end == ',');
	while (pattern.at < pattern.end && *pattern.at == ' ')
		pattern.at++;
	return pattern;
}

/* The recorder warns of a pattern that is never seen to select, so all of a list are tried. */
static bool try_pattern(struct pattern pattern, const struct candidate *candidate)
{
	if (!selects(pattern, candidate))
		return false;
	if (candidate->matched)
		qp_pattern_set_add(candidate->matched,
				   qp_pattern_bit(pattern.at, (size_t)(pattern.end - pattern.at)));
	return true;
}

static bool any_selects(const char *list, const struct candidate *candidate)
{
	bool is_selected = false;
	while (*list)
		is_selected |= try_pattern(next_pattern(&list), candidate);
	return is_selected;
}

/* Each limit becomes the least of those that apply, and of its own unless that is 0. */
static void find_limits(const char *list, const struct candidate *candidate,
			struct qp_verdict *verdict)
{
	while (*list) {
		struct pattern pattern = next_pattern(&list);
		const char *equals = memrchr(pattern.at, '=', (size_t)(pattern.end - pattern.at));
		if (!equals || !try_pattern((struct pattern){ pattern.at, equals }, candidate))
			continue;
		bool is_late = equals[1] == QP_LATE_MARK;
		uint64_t *least_ns = is_late ? &verdict->late_ns : &verdict->slow_ns;
		uint64_t ns = 0;
		for (const char *digit = equals + 1 + is_late; digit < pattern.end; digit++)
			ns = 10 * ns + (uint64_t)(*digit - '0');
		if (!*least_ns || ns < *least_ns)
			*least_ns = ns ? ns : 1;
	}
}

static void take_symbol(struct candidate *candidate, const char **names)
{
	candidate->symbol = qp_take_name(names);
	candidate->source_name = qp_source_name(candidate->symbol);
	qp_qualified_name(candidate->symbol.at, candidate->qualified, sizeof(candidate->qualified));
}

struct qp_verdict qp_patterns_apply(struct qp_patterns patterns, struct qp_pattern_input input,
				    struct qp_pattern_set *matched)
{
	struct candidate candidate = { .matched = matched };
	if (input.label)
		candidate.label = qp_text_of(input.label);
	if (input.path) {
		const char *slash = strrchr(input.path, '/');
		candidate.path = qp_text_of(input.path);
		candidate.file_name = qp_text_of(slash ? slash + 1 : input.path);
	}
	bool is_included = !*patterns.include, is_excluded = false, is_kept = false;
	struct qp_verdict verdict = { 0 };
	do {
		if (input.names)
			take_symbol(&candidate, &input.names);
		is_included |= any_selects(patterns.include, &candidate);
		is_excluded |= any_selects(patterns.exclude, &candidate);
		is_kept |= any_selects(patterns.keep, &candidate);
		find_limits(patterns.slower_than, &candidate, &verdict);
	} while (input.names);
	verdict.is_hidden = !is_included || is_excluded;
	verdict.is_kept = !verdict.is_hidden &&
			  (is_kept || verdict.slow_ns || verdict.late_ns || *patterns.include);
	return verdict;
}
