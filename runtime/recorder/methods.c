#include "runtime/recorder/methods.h"

#include "runtime/recorder/options.h"
#include "runtime/recorder/stacks/libraries.h"

QP_DECLARE_REGISTRY(qp_methods);

void qp_methods_add_options(GOptionContext *context)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		g_option_context_add_main_entries(context, method->options, NULL);
}

static bool has_optional_value(const char *word)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		for (const GOptionEntry *entry = method->options; entry->long_name; entry++)
			if ((entry->flags & G_OPTION_FLAG_OPTIONAL_ARG) &&
			    g_str_has_prefix(word, "--") && g_str_equal(word + 2, entry->long_name))
				return true;
	return false;
}

GStrv qp_methods_close_optional_values(char **argv)
{
	GStrv copy = g_new0(char *, g_strv_length(argv) + 1);
	for (size_t i = 0; argv[i]; i++)
		copy[i] = g_strconcat(argv[i], has_optional_value(argv[i]) ? "=" : "", NULL);
	return copy;
}

static bool wants_one(bool that_sees_calls)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		if (method->is_wanted() && method->sees_calls == that_sees_calls)
			return true;
	return false;
}

unsigned qp_methods_wanted_count(void)
{
	unsigned count = 0;
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		count += method->is_wanted();
	return count;
}

bool qp_methods_are_wanted(void)
{
	return qp_methods_wanted_count() > 0;
}

bool qp_methods_need_hooks(const struct qp_options *options)
{
	return !qp_methods_are_wanted() && !options->events;
}

bool qp_methods_take_samples(void)
{
	return wants_one(false);
}

bool qp_methods_have_hooks(const struct qp_source_target *target)
{
	/* Samples, probes and events do without the hooks, and take them only if nobody else has
	 * them. */
	return target->before_exec || qp_methods_need_hooks(target->options) ||
	       qp_hooks_are_free(qp_hooks_state_of(target->pid));
}

/* A script, or a program that starts others or opens libraries, may come to instrumented code. */
static bool may_be_instrumented(const struct qp_source_target *target)
{
	if (target->system_wide)
		return true;
	if (!qp_methods_have_hooks(target))
		return false;
	struct qp_address_spaces spaces;
	qp_address_spaces_init(&spaces);
	g_autoptr(GPtrArray) files = qp_libraries_of(&spaces, target);
	const struct qp_code_file *program = files->len ? files->pdata[0] : NULL;
	bool may_be = !program || qp_code_file_loads_other_code(program);
	QP_FOR_EACH(struct qp_code_file, file, files)
		may_be |= qp_code_file_is_instrumented(file);
	qp_address_spaces_deinit(&spaces);
	return may_be;
}

/* The first option that only the hooks obey, or NULL. */
static const char *find_option_of_hooks(const struct qp_options *options)
{
	bool sees_calls = wants_one(true), sees_stacks = qp_methods_are_wanted();
	if (options->collector.per_event)
		return sees_stacks ? "--per-event" : NULL;
	if (options->collector.min_duration_ns)
		return "--min-duration";
	if (options->collector.overhead)
		return "--overhead";
	if (options->collector.keep)
		return "--keep";
	if (options->collector.slower_than && !sees_calls)
		return "--slower-than";
	if (options->collector.late && !sees_calls)
		return "--late";
	if (options->collector.max_depth && !sees_stacks)
		return "--max-depth";
	return options->scheduler == QP_SOURCE_SELF && sees_calls ? "--scheduler self" : NULL;
}

static bool check_options(const struct qp_source_target *target, GError **error)
{
	/* A program that is started with no method is told at its end that it has no hooks. */
	if (!qp_methods_are_wanted() && target->before_exec)
		return true;
	const char *option = find_option_of_hooks(target->options);
	return !option || may_be_instrumented(target) ||
	       qp_fail_usage(error,
			     "%s acts on instrumented calls, and this program has none to record. "
			     "Leave it out, or build the program with 'qprof cc' or "
			     "-finstrument-functions%s.",
			     option,
			     g_str_equal(option, "--slower-than") || g_str_equal(option, "--late")
				     ? ", or name the function with --probe"
				     : "");
}

bool qp_methods_check(const struct qp_source_target *target, GError **error)
{
	if (!check_options(target, error))
		return false;
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		if (method->is_wanted() && method->check && !method->check(target, error))
			return false;
	return true;
}

char **qp_methods_prepare_environment(char **environment)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		if (method->is_wanted() && method->prepare_environment)
			environment = method->prepare_environment(environment);
	return environment;
}

bool qp_methods_create(const struct qp_source_target *target, GPtrArray *sources, GError **error)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods) {
		if (!method->is_wanted() ||
		    (target->scheduler_takes_samples && !method->sees_calls))
			continue;
		struct qp_source *source = method->create(target, error);
		if (!source)
			return false;
		g_ptr_array_add(sources, source);
	}
	return true;
}
