#include "runtime/hooks/patterns.h"

#include <string.h>

#include "runtime/hooks/labels.h"
#include "runtime/hooks/modules.h"
#include "runtime/hooks/qualified_name.h"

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

static bool any_selects(const char *list, const struct subject *subject)
{
	while (*list)
		if (selects(next_pattern(&list), subject))
			return true;
	return false;
}

static uint64_t find_slow_ns(const char *list, const struct subject *subject)
{
	while (*list) {
		struct pattern pattern = next_pattern(&list);
		const char *equals = memrchr(pattern.at, '=', (size_t)(pattern.end - pattern.at));
		if (!equals || !selects((struct pattern){ pattern.at, equals }, subject))
			continue;
		uint64_t ns = 0;
		while (++equals < pattern.end)
			ns = 10 * ns + (uint64_t)(*equals - '0');
		return QP_MAX(ns, 1);
	}
	return 0;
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
	return (struct qp_verdict){
		.is_hidden = (*settings->include && !any_selects(settings->include, &subject)) ||
			     any_selects(settings->exclude, &subject),
		.slow_ns = find_slow_ns(settings->slower_than, &subject),
	};
}
