#include "runtime/recorder/methods.h"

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

bool qp_methods_are_wanted(void)
{
	QP_FOR_EACH_REGISTERED(struct qp_method, method, qp_methods)
		if (method->is_wanted())
			return true;
	return false;
}

bool qp_methods_check(const struct qp_source_target *target, GError **error)
{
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
		if (!method->is_wanted())
			continue;
		struct qp_source *source = method->create(target, error);
		if (!source)
			return false;
		g_ptr_array_add(sources, source);
	}
	return true;
}
