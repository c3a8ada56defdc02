#include "runtime/recorder/sampling/method.h"

#include "runtime/recorder/recording/journal.h"
#include "runtime/recorder/sampling/timer_sampler.h"

#define DEFAULT_HZ 397 /* a prime, so that it keeps in step with no program's period */
#define MAX_HZ 20000
#define DEFAULT_STACK_KIB 16
#define MAX_STACK_KIB 63 /* a perf record's size has 16 bits */

static struct qp_sampler_options chosen;
static struct qp_source *timer_sampler; /* where perf is forbidden, until create() hands it on */

static bool parse_number(const char *option, const char *text, guint64 most, const char *unit,
			 guint64 *number, GError **error)
{
	return g_ascii_string_to_unsigned(text, 10, 1, most, number, NULL) ||
	       qp_fail_usage(error, "%s takes a number of %s from 1 to %d, not '%s'", option, unit,
			     (int)most, text);
}

static gboolean parse_rate(const char *option, const char *text, G_GNUC_UNUSED void *data,
			   GError **error)
{
	guint64 hz = DEFAULT_HZ;
	if (text && *text && !parse_number(option, text, MAX_HZ, "samples a second", &hz, error))
		return false;
	chosen.hz = hz;
	return true;
}

static gboolean parse_stack(const char *option, const char *text, G_GNUC_UNUSED void *data,
			    GError **error)
{
	guint64 kib;
	if (!parse_number(option, text, MAX_STACK_KIB, "KiB", &kib, error))
		return false;
	chosen.stack_bytes = kib * 1024;
	return true;
}

static const GOptionEntry options[] = {
	{ "sample", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, parse_rate,
	  "Sample stacks, running and waiting, with no rebuild (default: 397 Hz)", "HZ" },
	{ "sample-stack", 0, 0, G_OPTION_ARG_CALLBACK, parse_stack,
	  "How much of the stack a sample copies (default: 16)", "KIB" },
	{ 0 },
};

static bool is_wanted(void)
{
	return chosen.hz || chosen.stack_bytes;
}

struct qp_sampler_options qp_sampling_options(void)
{
	return (struct qp_sampler_options){ chosen.hz, chosen.stack_bytes
							       ? chosen.stack_bytes
							       : DEFAULT_STACK_KIB * 1024 };
}

static bool check(const struct qp_source_target *target, GError **error)
{
	if (!chosen.hz)
		return qp_fail_usage(error, "--sample-stack needs --sample");
	chosen = qp_sampling_options();
	g_autoptr(GError) refusal = NULL;
	if (qp_sampler_check(target, &refusal))
		return true;
	if (target->system_wide)
		return qp_fail(error, "cannot sample: %s", refusal->message);
	if (target->pid)
		return qp_fail(error,
			       "cannot sample: %s. Without perf, start the program under 'qprof "
			       "record --sample'",
			       refusal->message);
	qp_inform("sampling with a CPU timer in the program, not with perf: %s", refusal->message);
	timer_sampler = qp_timer_sampler_create(&chosen, error);
	return timer_sampler;
}

static char **prepare_environment(char **environment)
{
	return timer_sampler ? qp_timer_sampler_prepare_environment(timer_sampler, environment)
			     : environment;
}

static struct qp_source *create(const struct qp_source_target *target, GError **error)
{
	static const char missing[] =
		"perf is forbidden, so there are no switches, wake-ups or migrations, and at "
		"most one sample for each kernel tick. States and the stacks of waits are "
		"polled: short waits may be misplaced, and short-lived threads missed.";
	if (!timer_sampler)
		return qp_sampler_create(&chosen, target, error);
	qp_inform("%s", missing);
	qp_journal_note(missing);
	return g_steal_pointer(&timer_sampler);
}

static const struct qp_method sampling_method = { options, is_wanted,
						  check,   prepare_environment,
						  create,  .sees_calls = false };
QP_METHOD(sampling_method);
