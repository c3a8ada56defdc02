/* The view of the call tree: one row for each distinct stack, below its caller. */
#include "analyzer/output/call_figures.h"
#include "analyzer/output/view.h"
#include "analyzer/query/call_tree.h"
#include "common/numbers.h"

static const struct qp_column columns[] = {
	{ "depth", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	QP_CALL_SUMS_COLUMNS,
	{ "estimated", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static const struct qp_column sortable[] = { QP_CALL_SUMS_COLUMNS, { 0 } };

static uint64_t figure_of(const struct qp_call_sums *sums, const char *key)
{
	for (int state = 0; state < QP_STATE_COUNT; state++)
		if (g_str_has_prefix(key, qp_state_name(state)))
			return sums->total.ns[state];
	if (g_str_equal(key, "calls"))
		return sums->calls;
	if (g_str_equal(key, "incomplete"))
		return sums->incomplete;
	if (g_str_equal(key, "migrations"))
		return sums->migrations;
	return qp_times_wall(g_str_has_prefix(key, "self") ? &sums->self : &sums->total);
}

static int by_key(gconstpointer left, gconstpointer right, gpointer key)
{
	uint64_t a = figure_of(&(*(const struct qp_tree_node *const *)left)->sums, key);
	uint64_t b = figure_of(&(*(const struct qp_tree_node *const *)right)->sums, key);
	return qp_larger_first(a, b);
}

static void print_table(const struct qp_output *output, const GPtrArray *nodes)
{
	bool is_text = output->format == QP_FORMAT_TEXT;
	/* A limit keeps the longest branches, not the first lines. */
	struct qp_cutoff cutoff = qp_cutoff_for(nodes, is_text ? output->limit : 0);
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_tree_node, node, nodes) {
		if (!qp_cutoff_passes(&cutoff, &node->sums))
			continue;
		g_autofree char *label = qp_call_sums_label(&node->sums, node->row->label);
		g_autofree char *indented = is_text ? qp_indent(label, node->depth) : NULL;
		qp_table_add_row(table, node);
		qp_table_add_number(table, node->depth);
		qp_table_add_text(table, node->row->function->name);
		qp_table_add_call_sums(table, &node->sums);
		qp_table_add_number(table, qp_call_sums_are_estimated(&node->sums));
		qp_table_add_text(table, indented);
	}
	qp_table_print(table, output->format, 0, output->file);
	if (qp_table_length(table) < nodes->len)
		qp_printf_paragraph(output->file, "and %zu shorter branches; --limit 0 shows all",
				    nodes->len - qp_table_length(table));
}

static void print(const struct qp_output *output, const GPtrArray *states)
{
	g_autoptr(GPtrArray) nodes = qp_call_tree_build(
		output->profile, states, output->sort ? by_key : NULL, (void *)output->sort);
	if (output->format != QP_FORMAT_JSON) {
		print_table(output, nodes);
		return;
	}
	qp_json_begin_list(output->json, "tree");
	QP_FOR_EACH(const struct qp_tree_node, node, nodes) {
		json_t *object = qp_json_call_sums(node->row->function->name, &node->sums);
		json_object_set_new(object, "depth", qp_json_count(node->depth));
		qp_json_write_element(output->json, object);
	}
}

static const struct qp_view tree_view = {
	.name = "tree",
	.help = "The call tree",
	.columns = sortable,
	.observe = qp_stack_sums_observe,
	.destroy = qp_stack_sums_destroy,
	.check = qp_view_needs_functions,
	.print = print,
};
QP_VIEW(tree_view);
