#include "analyzer/output/dropped.h"

#include "common/duration.h"
#include "common/loops.h"

#define MAX_NAMED 12

void qp_dropped_write_json(struct qp_json_writer *json, const struct qp_profile *profile)
{
	qp_json_begin_list(json, "dropped");
	QP_FOR_EACH(const struct qp_row, row, profile->dropped) {
		const struct qp_function *function = row->function;
		const char *module = function->module ? function->module->path : NULL;
		qp_json_write_element(
			json, json_pack("{so so so so so}", "name", qp_json_text(function->name),
					"short_name", qp_json_text(row->short_name), "module",
					qp_json_text(module), "calls_seen",
					qp_json_count(qp_function_calls_seen(function)), "mean_ns",
					qp_json_count(function->dropped.mean_ns)));
	}
}

void qp_dropped_add_footnote(const struct qp_profile *profile, GPtrArray *footnotes)
{
	const GPtrArray *dropped = profile->dropped;
	if (!dropped->len)
		return;
	GString *text = g_string_new("Dropped to keep the overhead budget, so that their time is "
				     "their callers' own (with the mean of a call):");
	for (guint i = 0; i < MIN(dropped->len, MAX_NAMED); i++) {
		const struct qp_row *row = dropped->pdata[i];
		g_string_append_printf(text, "%s %s (%s)", i ? "," : "", row->label,
				       qp_duration_format(row->function->dropped.mean_ns).text);
	}
	if (dropped->len > MAX_NAMED)
		g_string_append_printf(text, " and %u more, which --format json lists",
				       dropped->len - MAX_NAMED);
	g_string_append(text, ". To have one, record with --keep NAME; for all, --overhead off.");
	g_ptr_array_add(footnotes, g_string_free(text, FALSE));
}
