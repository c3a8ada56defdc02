#include "runtime/recorder/schedulers.h"

#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/perf/scheduler.h"

static const struct {
	const char *name, *gives;
} descriptions[] = {
	[QP_SOURCE_AUTO] = { "auto", "the best of the others" },
	[QP_SOURCE_LTTNG] = { "lttng", "switches, wake-ups and interrupts, system-wide" },
	[QP_SOURCE_PERF] = { "perf", "the same tracepoints, with no kernel module" },
	[QP_SOURCE_PERF_SWITCH] = { "perf-switch", "the program's own switches; no wake-ups" },
	[QP_SOURCE_SELF] = { "self", "the amounts of each state between two hooks" },
	[QP_SOURCE_NONE] = { "none", "wall time only" },
};

bool qp_scheduler_parse(const char *name, enum qp_scheduler_source *source, GError **error)
{
	for (*source = 0; *source < G_N_ELEMENTS(descriptions); (*source)++)
		if (g_str_equal(name, descriptions[*source].name))
			return true;
	return qp_fail_usage(error,
			     "there is no scheduler source '%s'. Choose auto, lttng, perf, "
			     "perf-switch, self or none.",
			     name);
}

const char *qp_scheduler_source_name(enum qp_scheduler_source source)
{
	return descriptions[source].name;
}

const char *qp_scheduler_gives(enum qp_scheduler_source source)
{
	return descriptions[source].gives;
}

static bool uses_perf(enum qp_scheduler_source source)
{
	return source == QP_SOURCE_PERF || source == QP_SOURCE_PERF_SWITCH;
}

static enum qp_perf_scheduler perf_kind(enum qp_scheduler_source source)
{
	return source == QP_SOURCE_PERF ? QP_PERF_TRACEPOINTS : QP_PERF_SWITCHES;
}

bool qp_scheduler_check(enum qp_scheduler_source source, GError **error)
{
	if (source == QP_SOURCE_LTTNG)
		return qp_kernel_check(error);
	return !uses_perf(source) || qp_perf_scheduler_check(perf_kind(source), error);
}

enum qp_scheduler_source qp_scheduler_best_without_modules(bool system_wide, GString *reasons)
{
	enum qp_scheduler_source last = system_wide ? QP_SOURCE_PERF : QP_SOURCE_PERF_SWITCH;
	for (enum qp_scheduler_source source = QP_SOURCE_PERF; source <= last; source++) {
		g_autoptr(GError) error = NULL;
		if (qp_scheduler_check(source, &error))
			return source;
		g_string_append_printf(reasons, "\nnot %s: %s", descriptions[source].name,
				       error->message);
	}
	return QP_SOURCE_SELF;
}

bool qp_scheduler_create(enum qp_scheduler_source source, struct qp_source **created,
			 GError **error)
{
	*created = uses_perf(source) ? qp_perf_scheduler_create(perf_kind(source), error) : NULL;
	return *created || !uses_perf(source);
}
