/* The flat profile, which is the default view. */
#include <inttypes.h>

#include "analyzer/output/remarks.h"
#include "analyzer/output/views/self_split.h"
#include "common/duration.h"
#include "common/numbers.h"

/* A smaller share of the hooks is not worth a column. */
#define LEAST_HOOK_PERMILLE 10
/* Nor are page faults, unless they are such a share of some function, and so long. */
#define LEAST_FAULT_PERMILLE 10
#define LEAST_FAULT_NS QP_MS

const struct qp_column qp_function_columns[] = {
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "module", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "file", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "line", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "address", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "incomplete", "Incompl", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "samples", "Samples", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "total_ns", "Total", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "migrations", "Migr", QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Faults", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "min_ns", "Min", QP_COLUMN_DURATION, QP_BEGINS_BLOCK },
	{ "mean_ns", "Mean", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "p50_ns", "p50", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "p99_ns", "p99", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "max_ns", "Max", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_running_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_ready_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_blocked_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_unknown_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "hooks_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_samples", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "estimated", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "page_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "major_faults", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "page_fault_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ NULL, "Hooks", QP_COLUMN_PERMILLE, QP_IF_ANY },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_identity(struct qp_table *table, const struct qp_function *function)
{
	g_autofree char *address = g_strdup_printf("0x%" PRIx64, function->address);
	qp_table_add_text(table, function->name);
	qp_table_add_text(table, function->module ? function->module->path : NULL);
	qp_table_add_text(table, function->file);
	if (function->line)
		qp_table_add_number(table, function->line);
	else
		qp_table_add_blank(table);
	qp_table_add_text(table, address);
}

static void add_durations(struct qp_table *table, const struct qp_durations *durations)
{
	const uint64_t values[] = { durations->min_ns, qp_durations_mean(durations),
				    qp_durations_percentile(durations, 50),
				    qp_durations_percentile(durations, 99), durations->max_ns };
	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		if (qp_durations_timed(durations))
			qp_table_add_number(table, (int64_t)values[i]);
		else
			qp_table_add_blank(table);
	}
}

static void add_row(struct qp_table *table, const struct qp_row *row, bool shows_faults)
{
	const struct qp_figures *figures = row->figures;
	uint64_t self_ns = qp_times_wall(&figures->self);
	int64_t hook_share = self_ns ? (int64_t)(1000 * row->hooks_ns / (double)self_ns) : 0;
	qp_table_add_row(table, row);
	add_identity(table, row->function);
	qp_table_add_number(table, (int64_t)figures->durations.count);
	qp_table_add_number(table, (int64_t)figures->incomplete);
	qp_table_add_number(table, (int64_t)figures->samples);
	qp_table_add_number(table, (int64_t)qp_times_wall(&figures->total));
	qp_table_add_number(table, (int64_t)self_ns);
	qp_table_add_states(table, &figures->total);
	qp_table_add_number(table, (int64_t)figures->migrations);
	qp_table_add_number(table, shows_faults ? (int64_t)figures->faults.count : 0);
	add_durations(table, &figures->durations);
	qp_table_add_states(table, &figures->self);
	qp_table_add_number(table, (int64_t)row->hooks_ns);
	qp_table_add_number(table, (int64_t)figures->self_samples);
	qp_table_add_number(table, qp_figures_are_estimated(figures));
	qp_table_add_number(table, (int64_t)figures->faults.count);
	qp_table_add_number(table, (int64_t)figures->faults.major);
	qp_table_add_number(table, (int64_t)figures->fault_ns);
	if (hook_share >= LEAST_HOOK_PERMILLE)
		qp_table_add_number(table, hook_share);
	else
		qp_table_add_blank(table);
	g_autofree char *label =
		g_strconcat(qp_figures_are_estimated(figures) ? "~ " : "", row->label, NULL);
	qp_table_add_text(table, label);
}

static bool faults_matter(const struct qp_profile *profile)
{
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		if (row->figures->fault_ns >= LEAST_FAULT_NS &&
		    qp_permille(row->figures->fault_ns, qp_times_wall(&row->figures->self)) >=
			    LEAST_FAULT_PERMILLE)
			return true;
	return false;
}

struct qp_table *qp_function_table(const struct qp_profile *profile, const char *sort)
{
	struct qp_table *table = qp_table_create(qp_function_columns);
	bool shows_faults = faults_matter(profile);
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		if (!qp_figures_are_empty(row->figures))
			add_row(table, row, shows_faults);
	qp_table_sort(table, "total");
	qp_table_sort(table, sort);
	return table;
}

static void print(const struct qp_output *output, const GPtrArray *states G_GNUC_UNUSED)
{
	if (!output->profile->rows->len)
		qp_warn("%s", qp_profile_why_no_functions(output->profile));
	if (output->format == QP_FORMAT_JSON) {
		qp_self_split_print(output);
		return;
	}
	if (!output->profile->rows->len && output->format == QP_FORMAT_TEXT) {
		qp_threads_view.print(output, NULL);
		return;
	}
	g_autoptr(qp_table) table = qp_function_table(output->profile, output->sort);
	qp_table_print(table, output->format, output->limit, output->file);
	if (output->format == QP_FORMAT_TEXT)
		qp_self_split_print(output);
}

const struct qp_view qp_functions_view = {
	.name = "functions",
	.help = "Time and states for each function (the default)",
	.columns = qp_function_columns,
	.print = print,
};
QP_VIEW(qp_functions_view);
