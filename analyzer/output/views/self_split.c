#include "analyzer/output/views/self_split.h"

#include "analyzer/query/self_split.h"

static const struct qp_column columns[] = {
	{ "samples", "Samples", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "name", "Function > unrecorded callee", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_row(struct qp_table *table, const struct qp_self_share *share)
{
	g_autofree char *name =
		g_strdup_printf("%s > %s", share->function->label,
				share->callee ? share->callee->label : "(its own code)");
	qp_table_add_row(table, share);
	qp_table_add_number(table, (int64_t)share->samples);
	qp_table_add_number(table, (int64_t)qp_times_wall(&share->times));
	qp_table_add_states(table, &share->times);
	qp_table_add_text(table, name);
}

static void write_json(struct qp_json_writer *json, const struct qp_table *table)
{
	qp_json_begin_list(json, "self_split");
	for (size_t i = 0; i < qp_table_length(table); i++) {
		const struct qp_self_share *share = qp_table_subject(table, i);
		qp_json_write_element(
			json, json_pack("{so so so so}", "function",
					qp_json_text(share->function->function->name), "callee",
					qp_json_text(share->callee ? share->callee->function->name
								   : NULL),
					"samples", qp_json_count(share->samples), "self",
					qp_json_times(&share->times)));
	}
}

void qp_self_split_print(const struct qp_output *output)
{
	g_autoptr(GPtrArray) shares = qp_self_split(output->profile);
	if (!shares->len)
		return;
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_self_share, share, shares)
		add_row(table, share);
	qp_table_sort(table, "name");
	qp_table_sort(table, "self");
	if (output->json) {
		write_json(output->json, table);
		return;
	}
	qp_print_next_paragraph(output->file, "Self time, as samples split it (estimates):");
	qp_table_print(table, output->format, output->limit, output->file);
}
