#include "tracepoints/symbols/patterns.h"

#include <string.h>

#include "tracepoints/symbols/name_tokens.h"
#include "tracepoints/symbols/qualified_name.h"

struct candidate {
	struct qp_named named;
	struct qp_pattern_set *matched;
	qp_details_matcher *match_details;
	void *data;
};

/* A block's name may have commas, and then takes up what would be several patterns. */
static struct qp_text next_pattern(struct qp_text *list, struct qp_text label)
{
	struct qp_text pattern = qp_take_pattern(list);
	struct qp_text rest = { pattern.at, (size_t)(list->at - pattern.at) + list->length };
	size_t prefix = qp_name_has_at(rest, rest.at, "block:") ? strlen("block:") : 0;
	size_t length = prefix + label.length;
	if (!label.length || length > rest.length ||
	    memcmp(rest.at + prefix, label.at, label.length) != 0)
		return pattern;
	while (pattern.length < length && list->length) {
		struct qp_text more = qp_take_pattern(list);
		pattern.length = (size_t)(more.at - pattern.at) + more.length;
	}
	return pattern;
}

/* The recorder warns of a pattern that is never seen to select, so all of a list are tried. */
static bool try_pattern(struct qp_text pattern, const struct candidate *candidate)
{
	if (!qp_name_matches(pattern, &candidate->named) ||
	    (candidate->match_details &&
	     !candidate->match_details(pattern, &candidate->named, candidate->data)))
		return false;
	while (candidate->matched && pattern.length) {
		struct qp_text part = qp_take_pattern(&pattern);
		qp_pattern_set_add(candidate->matched, qp_pattern_bit(part.at, part.length));
	}
	return true;
}

static bool any_selects(const char *patterns, const struct candidate *candidate)
{
	bool is_selected = false;
	for (struct qp_text list = qp_text_of(patterns); list.length;)
		is_selected |= try_pattern(next_pattern(&list, candidate->named.label), candidate);
	return is_selected;
}

/* Each limit becomes the least of those that apply, and of its own unless that is 0. */
static void find_limits(const char *rules, const struct candidate *candidate,
			struct qp_verdict *verdict)
{
	for (struct qp_text list = qp_text_of(rules); list.length;) {
		struct qp_text rule = next_pattern(&list, candidate->named.label);
		const char *equals = memrchr(rule.at, '=', rule.length);
		if (!equals || !try_pattern((struct qp_text){ rule.at, (size_t)(equals - rule.at) },
					    candidate))
			continue;
		bool is_late = equals[1] == QP_LATE_MARK;
		uint64_t *least_ns = is_late ? &verdict->late_ns : &verdict->slow_ns;
		uint64_t ns = 0;
		for (const char *digit = equals + 1 + is_late; digit < rule.at + rule.length;
		     digit++)
			ns = 10 * ns + (uint64_t)(*digit - '0');
		if (!*least_ns || ns < *least_ns)
			*least_ns = ns ? ns : 1;
	}
}

struct qp_verdict qp_patterns_apply(struct qp_patterns patterns, struct qp_pattern_input input,
				    struct qp_pattern_set *matched)
{
	struct candidate candidate = { .matched = matched,
				       .match_details = input.names ? input.match_details : NULL,
				       .data = input.data };
	char name[QP_QUALIFIED_NAME_SIZE];
	bool is_included = !*patterns.include, is_excluded = false, is_kept = false;
	struct qp_verdict verdict = { 0 };
	do {
		if (input.names)
			candidate.named = qp_named_symbol(qp_take_name(&input.names), name);
		candidate.named.label = qp_text_of(input.label ? input.label : "");
		candidate.named.path = qp_text_of(input.path ? input.path : "");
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
