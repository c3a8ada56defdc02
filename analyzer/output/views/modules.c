/* The view of each binary's own time: the self time of its functions. */
#include "analyzer/output/table_json.h"
#include "analyzer/output/view.h"
#include "common/numbers.h"

static const struct qp_column columns[] = {
	{ "module", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "percent", "Share", QP_COLUMN_PERMILLE, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "self_samples", "Samples", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "functions", "Functions", QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Module", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

struct module_sums {
	const char *path, *label;
	struct qp_times self;
	uint64_t calls, samples, functions;
};

static struct module_sums *sums_of(GHashTable *by_label, GPtrArray *modules,
				   const struct qp_function *function)
{
	const char *path = function->module ? function->module->path : NULL;
	const char *label = function->kind == QP_FUNCTION_LABEL ? "[blocks]" : "[unknown]";
	label = path ? path : label;
	struct module_sums *sums = g_hash_table_lookup(by_label, label);
	if (!sums) {
		sums = g_memdup2(&(struct module_sums){ path, .label = label }, sizeof(*sums));
		g_hash_table_insert(by_label, (gpointer)label, sums);
		g_ptr_array_add(modules, sums);
	}
	return sums;
}

static void print(const struct qp_output *output, const GPtrArray *states G_GNUC_UNUSED)
{
	g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
	uint64_t whole_ns = 0;
	QP_FOR_EACH(const struct qp_row, row, output->profile->rows) {
		if (qp_figures_are_empty(row->figures))
			continue;
		struct module_sums *sums = sums_of(by_label, modules, row->function);
		qp_times_add(&sums->self, &row->figures->self);
		sums->calls += row->figures->durations.count;
		sums->samples += row->figures->self_samples;
		sums->functions++;
		whole_ns += qp_times_wall(&row->figures->self);
	}
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH(const struct module_sums, sums, modules) {
		qp_table_add_row(table, sums);
		qp_table_add_text(table, sums->path);
		qp_table_add_number(table, (int64_t)qp_times_wall(&sums->self));
		qp_table_add_number(table, qp_permille(qp_times_wall(&sums->self), whole_ns));
		qp_table_add_states(table, &sums->self);
		qp_table_add_number(table, (int64_t)sums->calls);
		qp_table_add_number(table, (int64_t)sums->samples);
		qp_table_add_number(table, (int64_t)sums->functions);
		qp_table_add_text(table, sums->label);
	}
	qp_table_sort(table, "self");
	qp_table_sort(table, output->sort);
	if (output->format == QP_FORMAT_JSON)
		qp_json_write(output->json, "modules", qp_table_json(table));
	else
		qp_table_print(table, output->format, output->limit, output->file);
}

static const struct qp_view modules_view = {
	.name = "modules",
	.help = "Time and states for each program and library",
	.columns = columns,
	.check = qp_view_needs_functions,
	.print = print,
};
QP_VIEW(modules_view);
