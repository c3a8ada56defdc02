/* The options --probe, --backtrace and --probe-unsafe. */
#include "runtime/recorder/methods.h"
#include "runtime/recorder/options.h"
#include "runtime/recorder/probes/prober.h"
#include "runtime/recorder/probes/uprobes.h"

static struct qp_probe_options chosen;
static struct qp_source *prober; /* from the check to the start */

static const GOptionEntry options[] = {
	{ "probe", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &chosen.patterns,
	  "Trace the calls of matching functions, with no rebuild (repeatable)",
	  "PATTERN[@LIBRARY]" },
	{ "backtrace", 0, 0, G_OPTION_ARG_NONE, &chosen.backtrace,
	  "Add the callers to each probed call", NULL },
	{ "probe-unsafe", 0, 0, G_OPTION_ARG_NONE, &chosen.unsafe,
	  "Let the kernel replace return addresses even where that may crash the program", NULL },
	{ 0 },
};

static bool is_wanted(void)
{
	return chosen.patterns || chosen.backtrace || chosen.unsafe;
}

static bool check(const struct qp_source_target *target, GError **error)
{
	if (target->options->collector.min_duration_ns)
		return qp_fail_usage(error,
				     "--min-duration does not work on probed calls; leave it "
				     "out, or narrow --probe");
	if (!chosen.patterns)
		return qp_fail_usage(error, "--backtrace and --probe-unsafe need --probe PATTERN");
	if (!target->pid && !target->program)
		return qp_fail_usage(error, "--probe needs a program to run, or `qprof attach`");
	chosen.has_hooks = qp_methods_have_hooks(target);
	chosen.is_sampled = qp_methods_take_samples();
	if (qp_uprobes_check(error))
		prober = qp_prober_create(&chosen, target, error);
	return prober != NULL;
}

static struct qp_source *create(const struct qp_source_target *target, GError **error)
{
	struct qp_source *source = g_steal_pointer(&prober);
	if (qp_prober_start(source, target, error))
		return source;
	source->ops->destroy(source);
	return NULL;
}

static const struct qp_method probe_method = { options, is_wanted, check,
					       NULL,    create,    .sees_calls = true };
QP_METHOD(probe_method);
