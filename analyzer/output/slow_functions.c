#include "analyzer/output/slow_functions.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/output/remarks.h"
#include "analyzer/output/table_json.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/text.h"

static const struct qp_column columns[] = {
	{ "tail_ns", "Tail", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "slow_calls", "Slow", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "p50_ns", "p50", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "p99_ns", "p99", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "max_ns", "Max", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "idle", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "next", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

char *qp_shell_word(const char *text)
{
	size_t plain = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./:,=");
	return plain && !text[plain] ? g_strdup(text) : g_shell_quote(text);
}

static char *next_question(const struct qp_slow_function *function, const char *command)
{
	g_autofree char *name = qp_shell_word(function->row->label);
	return g_strdup_printf(
		"%s --function %s%s", command, name,
		function->is_one_call || function->slow_calls == 1 ? "" : " --slowest 1%");
}

static struct qp_table *table_of(const GArray *functions, const char *command)
{
	struct qp_table *table = qp_table_create(columns);
	QP_FOR_EACH_VALUE(const struct qp_slow_function, function, functions) {
		const struct qp_durations *durations = &function->row->figures->durations;
		g_autofree char *next = next_question(function, command);
		g_autofree char *marked = g_strconcat(
			function->row->label, function->is_idle ? " (waits for work)" : "", NULL);
		qp_table_add_row(table, function);
		qp_table_add_number(table, (int64_t)function->tail_ns);
		qp_table_add_number(table, (int64_t)function->slow_calls);
		qp_table_add_number(table, (int64_t)durations->count);
		qp_table_add_number(table, (int64_t)qp_durations_percentile(durations, 50));
		qp_table_add_number(table, (int64_t)qp_durations_percentile(durations, 99));
		qp_table_add_number(table, (int64_t)durations->max_ns);
		qp_table_add_text(table, function->row->function->name);
		qp_table_add_number(table, function->is_idle);
		qp_table_add_text(table, next);
		qp_table_add_text(table, marked);
	}
	return table;
}

static void print_json(const struct qp_output *output, const struct qp_table *table)
{
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(output->profile);
	struct qp_json_writer json = qp_json_begin(output->file);
	qp_json_write(&json, "warnings", qp_json_texts(warnings));
	qp_json_begin_list(&json, "functions");
	for (size_t i = 0; i < qp_table_length(table); i++) {
		const struct qp_slow_function *function = qp_table_subject(table, i);
		json_t *object = qp_table_row_json(table, i);
		json_object_set_new(object, "idle", json_boolean(function->is_idle));
		qp_json_write_element(&json, object);
	}
	qp_json_end(&json);
}

void qp_slow_functions_print(const struct qp_output *output, const GArray *functions,
			     const char *command)
{
	g_autoptr(qp_table) table = table_of(functions, command);
	if (output->format == QP_FORMAT_JSON) {
		print_json(output, table);
		return;
	}
	if (output->format == QP_FORMAT_CSV) {
		qp_table_print(table, QP_FORMAT_CSV, 0, output->file);
		return;
	}
	qp_print_paragraph(
		output->file,
		"The functions whose tails cost most. Tail is the time by which the slowest "
		"1% of the calls, or the slowest one, exceed the median.");
	fputc('\n', output->file);
	qp_table_print(table, QP_FORMAT_TEXT, output->limit, output->file);

	const struct qp_slow_function *first = qp_table_subject(table, 0);
	g_autofree char *next = next_question(first, command);
	qp_print_next_paragraph(output->file,
				first->is_one_call || first->slow_calls == 1
					? "The costliest tail is mostly one call. Ask next:"
					: "The costliest tail is many calls. Ask next:");
	qp_print_command(output->file, next);
}
