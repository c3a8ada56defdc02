/* The view of who called one function, and whom it called. */
#include "analyzer/output/call_figures.h"
#include "analyzer/output/view.h"
#include "analyzer/query/call_graph.h"

#define NO_CALLER "(not recorded)"

static const struct qp_column columns[] = {
	{ "relation", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	QP_CALL_SUMS_COLUMNS,
	{ "estimated", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_arcs(struct qp_table *table, const struct qp_output *output, const GPtrArray *arcs,
		     bool callers)
{
	QP_FOR_EACH(const struct qp_arc, arc, arcs) {
		if ((callers ? arc->callee : arc->caller) != output->subject->function)
			continue;
		const struct qp_function *other = callers ? arc->caller : arc->callee;
		qp_table_add_row(table, arc);
		qp_table_add_text(table, callers ? "caller" : "callee");
		qp_table_add_text(table, other ? other->name : NULL);
		qp_table_add_call_sums(table, &arc->sums);
		qp_table_add_number(table, qp_call_sums_are_estimated(&arc->sums));
		g_autofree char *label = qp_call_sums_label(
			&arc->sums,
			other ? qp_profile_row_of(output->profile, other)->label : NO_CALLER);
		qp_table_add_text(table, label);
	}
	qp_table_sort(table, "total");
	qp_table_sort(table, output->sort);
}

static void print_side(const struct qp_output *output, const GPtrArray *arcs, bool callers)
{
	g_autoptr(qp_table) table = qp_table_create(columns);
	add_arcs(table, output, arcs, callers);
	if (output->format == QP_FORMAT_JSON) {
		qp_json_begin_list(output->json, callers ? "callers" : "callees");
		for (size_t i = 0; i < qp_table_length(table); i++) {
			const struct qp_arc *arc = qp_table_subject(table, i);
			const struct qp_function *other = callers ? arc->caller : arc->callee;
			qp_json_write_element(
				output->json,
				qp_json_call_sums(other ? other->name : NULL, &arc->sums));
		}
	} else if (qp_table_length(table)) {
		g_autofree char *title =
			g_strdup_printf(callers ? "Time in %s, by caller:" : "Called by %s:",
					output->subject->label);
		fputs(callers ? "" : "\n", output->file);
		qp_print_paragraph(output->file, title);
		qp_table_print(table, output->format, output->limit, output->file);
	}
}

static void print(const struct qp_output *output, const GPtrArray *states)
{
	g_autoptr(GPtrArray) arcs = qp_arcs_merge(output->profile, states);
	if (output->format != QP_FORMAT_CSV) {
		print_side(output, arcs, true);
		print_side(output, arcs, false);
		return;
	}
	g_autoptr(qp_table) table = qp_table_create(columns);
	add_arcs(table, output, arcs, true);
	add_arcs(table, output, arcs, false);
	qp_table_print(table, output->format, 0, output->file);
}

static const struct qp_view callers_view = {
	.name = "callers",
	.help = "Who calls FUNCTION, and what it calls",
	.takes_function = true,
	.columns = columns,
	.observe = qp_arcs_observe,
	.destroy = (GDestroyNotify)g_hash_table_destroy,
	.print = print,
};
QP_VIEW(callers_view);
