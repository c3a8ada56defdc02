/* sink.qprof.export: what `qprof export` writes. */
#include "analyzer/output/exports/export.h"

#include "plugins/sink.h"

static void *create(const struct qp_parameters *parameters, GError **error)
{
	struct qp_export_words words = {
		.format = qp_parameter(parameters, "format"),
		.output = qp_parameter(parameters, "path"),
		.weight = qp_parameter(parameters, "weight"),
		.min_duration = qp_parameter(parameters, "min-duration"),
		.module = qp_parameter(parameters, "module"),
	};
	if (!words.output) {
		qp_fail_usage(error, "the parameter 'path' is missing: name the file to write");
		return NULL;
	}
	return qp_export_create(&words, parameters->symbolizer, error);
}

static bool finish(void *export, const struct qp_profile *profile, GError **error)
{
	return qp_export_finish(export, profile, error);
}

static bt_component_class_initialize_method_status
initialize(bt_self_component_sink *component,
	   bt_self_component_sink_configuration *unused G_GNUC_UNUSED, const bt_value *parameters,
	   void *data G_GNUC_UNUSED)
{
	static const char *const own[] = { "format",       "path",   "weight",
					   "min-duration", "module", NULL };
	static const struct qp_sink_kind kind = { own, create, qp_export_prepare, finish,
						  (GDestroyNotify)qp_export_destroy };
	return qp_sink_initialize(component, parameters, &kind);
}

QP_SINK_COMPONENT(export, initialize, "Write a trace for Perfetto, flame graphs, pprof and others");
