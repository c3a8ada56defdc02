/* The flat profile of each host, before it is merged with the others. */
#include "analyzer/output/remarks.h"
#include "analyzer/output/view.h"

static json_t *host_to_json(const struct qp_profile *profile, const struct qp_table *table)
{
	json_t *functions = json_array();
	for (size_t i = 0; i < qp_table_length(table); i++)
		json_array_append_new(functions, qp_json_function(qp_table_subject(table, i)));
	return json_pack("{so ss so so}", "host",
			 qp_json_text(qp_model_facts(profile->models->pdata[0])->host), "scheduler",
			 qp_scheduler_name(profile->scheduler), "lost_events",
			 qp_json_count(profile->lost_events), "functions", functions);
}

static void print_host(const struct qp_output *output, struct qp_model *model)
{
	g_autoptr(GPtrArray) alone = g_ptr_array_new();
	g_ptr_array_add(alone, model);
	g_autoptr(qp_profile) profile = qp_profile_create(alone, output->profile->symbolizer);
	g_autoptr(qp_table) table = qp_function_table(profile, output->sort);
	if (output->json) {
		qp_json_write_element(output->json, host_to_json(profile, table));
		return;
	}
	g_autofree char *heading = qp_profile_heading(profile);
	qp_print_next_paragraph(output->file, heading);
	qp_table_print(table, output->format, output->limit, output->file);
}

static void print(const struct qp_output *output, const GPtrArray *states G_GNUC_UNUSED)
{
	qp_functions_view.print(output, NULL);
	if (output->json)
		qp_json_begin_list(output->json, "hosts");
	QP_FOR_EACH(struct qp_model, model, output->profile->models)
		print_host(output, model);
}

static bool check(const struct qp_output *output, GError **error)
{
	if (output->format == QP_FORMAT_CSV)
		return qp_fail_usage(error,
				     "--hosts has a table for each host: use --format json, or "
				     "name one host's folder");
	return qp_view_needs_functions(output, error);
}

static const struct qp_view hosts_view = {
	.name = "hosts",
	.help = "The functions of all hosts merged, then of each host",
	.columns = qp_function_columns,
	.check = check,
	.print = print,
};
QP_VIEW(hosts_view);
