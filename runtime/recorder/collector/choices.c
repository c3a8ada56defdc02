#include "runtime/recorder/collector/choices.h"

#include <inttypes.h>
#include <string.h>

#include "common/duration.h"
#include "common/paths.h"
#include "runtime/hooks/budget_text.h"
#include "runtime/recorder/pattern_details.h"

static void append_pattern(GString *list, const char *pattern, size_t length)
{
	g_string_append(list, list->len ? "," : "");
	g_string_append_len(list, pattern, (gssize)length);
}

static GString *join_patterns(char **patterns)
{
	GString *list = g_string_new(NULL);
	for (; patterns && *patterns; patterns++)
		append_pattern(list, *patterns, strlen(*patterns));
	return list;
}

static bool fits(const GString *list, GError **error)
{
	return list->len < QP_PATTERNS_SIZE ||
	       qp_fail_usage(error, "the patterns are longer than %d bytes in all; use wildcards",
			     QP_PATTERNS_SIZE - 1);
}

static void note_details(struct qp_settings *settings)
{
	settings->flags &= ~QP_RECORDING_DETAILED_PATTERNS;
	if (qp_patterns_have_details(qp_settings_patterns(settings)))
		settings->flags |= QP_RECORDING_DETAILED_PATTERNS;
}

bool qp_choices_set_filter(struct qp_settings *settings, char **include, char **exclude,
			   GError **error)
{
	g_autoptr(GString) included = join_patterns(include);
	g_autoptr(GString) excluded = join_patterns(exclude);
	if (!fits(included, error) || !fits(excluded, error))
		return false;
	g_strlcpy(settings->include, included->str, QP_PATTERNS_SIZE);
	g_strlcpy(settings->exclude, excluded->str, QP_PATTERNS_SIZE);
	note_details(settings);
	return true;
}

static bool append_triggers(GString *list, char **rules, bool is_late, GError **error)
{
	for (; rules && *rules; rules++) {
		const char *equals = strrchr(*rules, '=');
		uint64_t ns;
		if (!equals || equals == *rules)
			return qp_fail_usage(error,
					     "%s takes FUNCTION=DURATION, such as "
					     "frame=30ms, not '%s'",
					     is_late ? "--late" : "--slower-than", *rules);
		if (!qp_duration_parse(equals + 1, &ns, error))
			return false;
		append_pattern(list, *rules, (size_t)(equals - *rules));
		g_string_append_c(list, '=');
		if (is_late)
			g_string_append_c(list, QP_LATE_MARK);
		g_string_append_printf(list, "%" PRIu64, ns);
	}
	return true;
}

static bool set_triggers(struct qp_settings *settings, const struct qp_collector_options *options,
			 GError **error)
{
	g_autoptr(GString) list = g_string_new(NULL);
	if (!append_triggers(list, options->slower_than, false, error) ||
	    !append_triggers(list, options->late, true, error))
		return false;
	g_strlcpy(settings->slower_than, list->str, QP_PATTERNS_SIZE);
	return fits(list, error);
}

bool qp_choices_from_options(const struct qp_collector_options *options,
			     struct qp_settings *settings, GError **error)
{
	if (options->per_event && options->min_duration_ns)
		return qp_fail_usage(error,
				     "--min-duration needs packed records; leave out --per-event");
	settings->flags = (options->per_event ? QP_RECORDING_PER_EVENT : 0) |
			  (options->self_source ? QP_RECORDING_SELF_SOURCE : 0);
	settings->max_depth = options->max_depth;
	settings->min_duration_ns = options->min_duration_ns;
	g_autoptr(GString) kept = join_patterns(options->keep);
	g_strlcpy(settings->keep, kept->str, QP_PATTERNS_SIZE);
	const char *overhead = options->overhead ? options->overhead : g_getenv("QPROF_OVERHEAD");
	if (!overhead || !qp_budget_parse(overhead, &settings->budget))
		settings->budget = QP_DEFAULT_BUDGET;
	settings->max_call_rate = options->max_call_rate;
	settings->flags |= options->overhead ? QP_RECORDING_CHOSE_BUDGET : 0;
	return fits(kept, error) && set_triggers(settings, options, error) &&
	       qp_choices_set_filter(settings, options->include, options->exclude, error);
}

static char **set_if_given(char **environment, const char *name, const char *value)
{
	return *value ? g_environ_setenv(environment, name, value, TRUE) : environment;
}

static char **prepend(char **environment, const char *name, const char *item)
{
	const char *rest = g_environ_getenv(environment, name);
	g_autofree char *value = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);
	return g_environ_setenv(environment, name, value, TRUE);
}

/* LD_PRELOAD takes a space for a separator, and has no way to quote one. */
static char **preload_hooks(char **environment)
{
	/* AddressSanitizer starts behind a library of this path: see packaging/CMakeLists.txt. */
	g_autofree char *library = qp_path_in_lib("qprof/before-libasan.so/libqprof.so.0");
	if (!strchr(library, ' '))
		return prepend(environment, "LD_PRELOAD", library);
	g_autofree char *folder = g_path_get_dirname(library);
	return prepend(prepend(environment, "LD_LIBRARY_PATH", folder), "LD_PRELOAD",
		       "libqprof.so.0");
}

char **qp_choices_export(const struct qp_settings *settings, char **environment)
{
	g_autofree char *depth = g_strdup_printf("%.0u", settings->max_depth);
	g_autofree char *duration = g_strdup_printf("%" PRIu64 "ns", settings->min_duration_ns);
	environment = set_if_given(environment, "QPROF_INCLUDE", settings->include);
	environment = set_if_given(environment, "QPROF_EXCLUDE", settings->exclude);
	g_autofree char *rate = g_strdup_printf("%.0u", settings->max_call_rate);
	environment = set_if_given(environment, QP_CALL_RATE_VARIABLE, rate);
	environment = set_if_given(environment, "QPROF_KEEP", settings->keep);
	g_autofree char *percent = g_strdup_printf("%u.%04u", settings->budget / QP_BUDGET_PERCENT,
						   settings->budget % QP_BUDGET_PERCENT);
	if (settings->flags & QP_RECORDING_CHOSE_BUDGET)
		environment = set_if_given(environment, "QPROF_OVERHEAD",
					   settings->budget ? percent : "off");
	environment = set_if_given(environment, "QPROF_MAX_DEPTH", depth);
	environment = set_if_given(environment, "QPROF_MIN_DURATION",
				   settings->min_duration_ns ? duration : "");
	environment = set_if_given(environment, QP_SLOWER_THAN_VARIABLE, settings->slower_than);
	environment = g_environ_unsetenv(environment, "QPROF_KERNEL_TRACE");
	/* This keeps a program that closes every descriptor from closing LTTng-UST's. */
	if (settings->flags & QP_RECORDING_PER_EVENT)
		environment = prepend(environment, "LD_PRELOAD", "liblttng-ust-fd.so.1");
	return preload_hooks(environment);
}
