/* The options --sample and --sample-stack. */
#include "runtime/recorder/sampling/sampler.h"

#define DEFAULT_HZ 997 /* a prime, so that it keeps in step with no program's period */
#define MAX_HZ 20000
#define DEFAULT_STACK_KIB 16
#define MAX_STACK_KIB 63 /* a perf record's size has 16 bits */

static struct qp_sampler_options chosen = { .stack_bytes = DEFAULT_STACK_KIB * 1024 };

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
	  "Sample stacks, running and waiting, with no rebuild (default: 997 Hz)", "HZ" },
	{ "sample-stack", 0, 0, G_OPTION_ARG_CALLBACK, parse_stack,
	  "How much of the stack a sample copies (default: 16)", "KIB" },
	{ 0 },
};

static bool is_wanted(void)
{
	return chosen.hz != 0;
}

static bool check(const struct qp_source_target *target, GError **error)
{
	if (qp_sampler_check(target, error))
		return true;
	g_prefix_error(error, "cannot sample: ");
	return false;
}

static struct qp_source *create(const struct qp_source_target *target, GError **error)
{
	return qp_sampler_create(&chosen, target, error);
}

static const struct qp_method sampling_method = { options, is_wanted, check, NULL, create };
QP_METHOD(sampling_method);
