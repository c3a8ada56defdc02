#include "analyzer/output/exports/export.h"

#include <unistd.h>

#include "analyzer/output/exports/output.h"
#include "analyzer/output/exports/timeline.h"
#include "analyzer/output/remarks.h"
#include "common/duration.h"

static const struct qp_export_format *const formats[] = {
	&qp_perfetto_format, &qp_chrome_format,    &qp_folded_format,
	&qp_pprof_format,    &qp_callgrind_format, &qp_gmon_format,
};

struct qp_export {
	const struct qp_export_format *format;
	struct qp_export_job job;
	struct qp_output_file file;
	struct qp_timeline *timeline;
	GPtrArray *sums;
};

static const struct qp_export_format *find_format(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (!g_strcmp0(formats[i]->name, name))
			return formats[i];
		g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
	}
	if (name)
		qp_fail_usage(error, "there is no format '%s': choose one of %s", name, names->str);
	else
		qp_fail_usage(error, "the format is missing: choose one of %s", names->str);
	return NULL;
}

static bool parse_weight(const char *name, int *weight, GError **error)
{
	for (*weight = QP_WEIGHT_WALL; *weight < QP_UNKNOWN; ++*weight)
		if (!name || g_str_equal(name, qp_weight_name(*weight)))
			return true;
	return qp_fail_usage(
		error, "there is no weight '%s': choose wall, running, ready or blocked", name);
}

static bool check_words(const struct qp_export_format *format, const struct qp_export_words *words,
			GError **error)
{
	const char *unwanted = NULL;
	if (words->weight && !format->takes_weight)
		unwanted = "weight";
	else if (words->min_duration && !format->takes_min_duration)
		unwanted = "minimum duration";
	else if (words->module && !format->takes_module)
		unwanted = "module";
	if (unwanted)
		return qp_fail_usage(error, "the %s format takes no %s: leave it out", format->name,
				     unwanted);
	return words->output ||
	       qp_fail_usage(error, "the output is missing: name a file, or - for standard output");
}

static bool init(struct qp_export *export, const struct qp_export_words *words, GError **error)
{
	const struct qp_export_format *format = export->format = find_format(words->format, error);
	struct qp_export_job *job = &export->job;
	if (!format || !check_words(format, words, error) ||
	    !parse_weight(words->weight, &job->weight, error) ||
	    (words->min_duration &&
	     !qp_duration_parse(words->min_duration, &job->min_duration_ns, error)) ||
	    !qp_output_file_init(&export->file, words->output, error))
		return false;
	job->out = export->file.stream;
	if (format->is_binary && isatty(fileno(job->out)))
		return qp_fail_usage(error, "the %s format is not for a terminal: name a file",
				     format->name);
	if (format->timeline)
		export->timeline = qp_timeline_create(format->timeline, job);
	else
		export->sums = g_ptr_array_new_with_free_func(format->destroy);
	return true;
}

struct qp_export *qp_export_create(const struct qp_export_words *words,
				   struct qp_symbolizer *symbolizer, GError **error)
{
	g_autoptr(qp_export) export = g_new0(struct qp_export, 1);
	export->job = (struct qp_export_job){ .symbolizer = symbolizer,
					      .has_weight = words->weight != NULL,
					      .module = words->module };
	return init(export, words, error) ? g_steal_pointer(&export) : NULL;
}

void qp_export_destroy(struct qp_export *export)
{
	if (!export)
		return;
	g_clear_pointer(&export->timeline, qp_timeline_destroy);
	g_clear_pointer(&export->sums, g_ptr_array_unref);
	qp_output_file_deinit(&export->file);
	g_free(export);
}

void qp_export_prepare(void *data, struct qp_model *model)
{
	struct qp_export *export = data;
	if (export->timeline)
		qp_timeline_observe(export->timeline, model);
	else
		g_ptr_array_add(export->sums, export->format->observe(model));
}

static bool write_rest(struct qp_export *export, const struct qp_profile *profile, GError **error)
{
	if (export->timeline)
		return qp_timeline_finish(export->timeline, error);
	return qp_profile_check_has_functions(profile, error) &&
	       export->format->write(&export->job, profile, export->sums, error);
}

bool qp_export_finish(struct qp_export *export, const struct qp_profile *profile, GError **error)
{
	qp_profile_warn(profile);
	return qp_profile_check_not_empty(profile, error) && write_rest(export, profile, error) &&
	       qp_output_file_commit(&export->file, error);
}
