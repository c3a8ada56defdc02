#include "runtime/recorder/schedulers.h"

#include "runtime/recorder/bpf/source.h"
#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/perf/scheduler.h"

static const struct {
	const char *name, *gives;
} descriptions[] = {
	[QP_SOURCE_AUTO] = { "auto", "the best of the others" },
	[QP_SOURCE_LTTNG] = { "lttng", "switches, wake-ups and interrupts, system-wide" },
	[QP_SOURCE_BPF] = { "bpf", "the same, with stacks, at the least cost and with no module" },
	[QP_SOURCE_PERF] = { "perf", "the same tracepoints, with no module and no BPF" },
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
			     "there is no scheduler source '%s'. Choose auto, lttng, bpf, perf, "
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
	if (source == QP_SOURCE_BPF)
		return qp_bpf_source_check(error);
	return !uses_perf(source) || qp_perf_scheduler_check(perf_kind(source), error);
}

enum qp_scheduler_source qp_scheduler_next(enum qp_scheduler_source source, bool system_wide)
{
	return source == QP_SOURCE_PERF && system_wide ? QP_SOURCE_SELF : source + 1;
}

bool qp_scheduler_create(enum qp_scheduler_source source, bool system_wide,
			 struct qp_source **created, GError **error)
{
	*created = NULL;
	if (source == QP_SOURCE_BPF)
		*created = qp_bpf_source_create(error);
	else if (uses_perf(source))
		*created = qp_perf_scheduler_create(perf_kind(source), system_wide, error);
	else
		return true;
	return *created != NULL;
}

bool qp_scheduler_start(enum qp_scheduler_source source, struct qp_source *created,
			const struct qp_source_target *target, GError **error)
{
	if (source == QP_SOURCE_BPF)
		return qp_bpf_source_start(created, target, error);
	return !created || qp_perf_scheduler_start(created, target, error);
}
