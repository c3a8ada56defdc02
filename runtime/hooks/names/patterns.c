#include "runtime/hooks/names/patterns.h"

#include <string.h>

#include "runtime/hooks/names/labels.h"
#include "runtime/hooks/names/modules.h"
#include "runtime/hooks/names/qualified_name.h"
#include "runtime/hooks/process/process.h"

struct subject {
	const char *label, *symbol, *path; /* each may be NULL */
	char qualified[256];               /* of a C++ function, or empty */
};

struct pattern {
	const char *at, *end;
};

/* fnmatch() may allocate. This knows only `*` and `?`. */
static bool matches(struct pattern pattern, const char *text)
{
	const char *after_star = NULL, *retry = NULL;
	while (text && *text) {
		if (pattern.at < pattern.end && *pattern.at == '*') {
			after_star = ++pattern.at;
			retry = text;
		} else if (pattern.at < pattern.end &&
			   (*pattern.at == '?' || *pattern.at == *text)) {
			pattern.at++;
			text++;
		} else if (after_star) {
			pattern.at = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	while (pattern.at < pattern.end && *pattern.at == '*')
		pattern.at++;
	return text && pattern.at == pattern.end;
}

static bool take_prefix(struct pattern *pattern, const char *prefix)
{
	size_t length = strlen(prefix);
	bool has_it = (size_t)(pattern->end - pattern->at) > length &&
		      memcmp(pattern->at, prefix, length) == 0 && pattern->at[length] != ':';
	pattern->at += has_it ? length : 0;
	return has_it;
}

static bool selects(struct pattern pattern, const struct subject *subject)
{
	if (take_prefix(&pattern, "block:"))
		return matches(pattern, subject->label);
	if (take_prefix(&pattern, "module:")) {
		const char *slash = subject->path ? strrchr(subject->path, '/') : NULL;
		return matches(pattern, subject->path) || (slash && matches(pattern, slash + 1));
	}
	if (matches(pattern, subject->label) || matches(pattern, subject->symbol))
		return true;
	/* A name that was copied from a report ends in its parameters. */
	const char *parameters = memchr(pattern.at, '(', (size_t)(pattern.end - pattern.at));
	pattern.end = parameters ? parameters : pattern.end;
	return *subject->qualified && matches(pattern, subject->qualified);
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
static bool try_pattern(struct pattern pattern, const struct subject *subject)
{
	if (!selects(pattern, subject))
		return false;
	qp_pattern_set_add(&qp_process.control->matched,
			   qp_pattern_bit(pattern.at, (size_t)(pattern.end - pattern.at)));
	return true;
}

static bool any_selects(const char *list, const struct subject *subject)
{
	bool is_selected = false;
	while (*list)
		is_selected |= try_pattern(next_pattern(&list), subject);
	return is_selected;
}

/* The least of those that apply. */
static uint64_t find_slow_ns(const char *list, const struct subject *subject)
{
	uint64_t least_ns = 0;
	while (*list) {
		struct pattern pattern = next_pattern(&list);
		const char *equals = memrchr(pattern.at, '=', (size_t)(pattern.end - pattern.at));
		if (!equals || !try_pattern((struct pattern){ pattern.at, equals }, subject))
			continue;
		uint64_t ns = 0;
		while (++equals < pattern.end)
			ns = 10 * ns + (uint64_t)(*equals - '0');
		if (!least_ns || ns < least_ns)
			least_ns = QP_MAX(ns, 1);
	}
	return least_ns;
}

struct qp_verdict qp_patterns_judge(const struct qp_settings *settings, uintptr_t function)
{
	if (!*settings->include && !*settings->exclude && !*settings->slower_than)
		return (struct qp_verdict){ 0 };
	struct subject subject = { .label = qp_labels_text(function) };
	struct qp_module *module = subject.label ? NULL : qp_modules_find(function);
	if (module) {
		subject.path = module->path;
		subject.symbol = qp_symbols_find(module->symbols, function - module->bias).name;
	}
	if (subject.symbol)
		qp_qualified_name(subject.symbol, subject.qualified, sizeof(subject.qualified));
	bool is_included = !*settings->include || any_selects(settings->include, &subject);
	bool is_excluded = any_selects(settings->exclude, &subject);
	return (struct qp_verdict){
		.is_hidden = !is_included || is_excluded,
		.slow_ns = find_slow_ns(settings->slower_than, &subject),
	};
}
