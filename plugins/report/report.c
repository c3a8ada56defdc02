/* sink.qprof.report: what `qprof report` prints. */
#include "analyzer/output/report.h"

#include "plugins/sink.h"

static const struct qp_view *find_view(const char *name, GError **error)
{
	g_autoptr(GPtrArray) views = qp_views();
	g_autoptr(GString) names = g_string_new(NULL);
	QP_FOR_EACH(const struct qp_view, view, views) {
		if (g_str_equal(view->name, name))
			return view;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", view->name);
	}
	qp_fail_usage(error, "there is no view '%s': choose one of %s", name, names->str);
	return NULL;
}

static bool read_options(const struct qp_parameters *parameters, struct qp_report_options *options,
			 GError **error)
{
	const char *view = qp_parameter(parameters, "view");
	const char *limit = qp_parameter(parameters, "limit");
	guint64 rows = QP_DEFAULT_LIMIT;
	if (limit && !g_ascii_string_to_unsigned(limit, 10, 0, G_MAXINT, &rows, NULL))
		return qp_fail_usage(error, "limit takes a number of rows, or 0 for all");
	*options = (struct qp_report_options){
		.view = view ? find_view(view, error) : &qp_functions_view,
		.function = qp_parameter(parameters, "function"),
		.sort = qp_parameter(parameters, "sort"),
		.limit = rows,
		.all_threads = !g_strcmp0(qp_parameter(parameters, "all-threads"), "true"),
	};
	if (options->view && options->view->takes_function && !options->function)
		return qp_fail_usage(error, "the view '%s' needs the parameter 'function'", view);
	return options->view &&
	       qp_format_parse(qp_parameter(parameters, "format"), &options->format, error);
}

static void *create(const struct qp_parameters *parameters, GError **error)
{
	struct qp_report_options options;
	return read_options(parameters, &options, error) ? qp_report_create(&options, error) : NULL;
}

static bool write_report(void *report, const struct qp_profile *profile, GError **error)
{
	return qp_report_print(report, profile, stdout, error);
}

static bt_component_class_initialize_method_status
initialize(bt_self_component_sink *component,
	   bt_self_component_sink_configuration *unused G_GNUC_UNUSED, const bt_value *parameters,
	   void *data G_GNUC_UNUSED)
{
	static const char *const own[] = { "view",  "function",    "format", "sort",
					   "limit", "all-threads", NULL };
	static const struct qp_sink_kind kind = { own, create, qp_report_prepare, write_report,
						  (GDestroyNotify)qp_report_destroy };
	return qp_sink_initialize(component, parameters, &kind);
}

QP_SINK_COMPONENT(report, initialize, "Print running, ready and blocked time for each function");
