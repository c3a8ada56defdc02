/* A function's samples, for each source line. */
#include <inttypes.h>

#include "analyzer/output/source_file.h"
#include "analyzer/output/view.h"
#include "analyzer/query/line_samples.h"

static const struct qp_column columns[] = {
	{ "file", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "line", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "offset", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "samples", "Samples", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "self_samples", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "total_ns", "Total", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ NULL, "Line", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

/* NULL if the file cannot be read here. `sources` keeps the files. */
static const char *source_text(const struct qp_line_samples *line, GHashTable *sources)
{
	if (!line->file)
		return NULL;
	if (!g_hash_table_contains(sources, line->file))
		g_hash_table_insert(sources, (char *)line->file, qp_source_file_read(line->file));
	char **source = g_hash_table_lookup(sources, line->file);
	if (!line->line || line->line > g_strv_length(source))
		return NULL;
	return g_strdelimit(g_strstrip(source[line->line - 1]), "\t", ' ');
}

static char *describe(const struct qp_line_samples *line, const struct qp_function *function,
		      GHashTable *sources)
{
	if (!line->file)
		return g_strdup_printf("+0x%" PRIx64, line->offset - function->offset);
	g_autofree char *name = g_path_get_basename(line->file);
	const char *text = source_text(line, sources);
	return g_strdup_printf("%s:%u  %s", name, line->line, text ? text : "");
}

static void add_row(struct qp_table *table, const struct qp_line_samples *line,
		    const char *description)
{
	g_autofree char *offset = g_strdup_printf("0x%" PRIx64, line->offset);
	qp_table_add_row(table, line);
	qp_table_add_text(table, line->file);
	if (line->file)
		qp_table_add_number(table, line->line);
	else
		qp_table_add_blank(table);
	qp_table_add_text(table, offset);
	qp_table_add_number(table, (int64_t)line->samples);
	qp_table_add_number(table, (int64_t)line->self_samples);
	qp_table_add_number(table, (int64_t)qp_times_wall(&line->total));
	qp_table_add_number(table, (int64_t)qp_times_wall(&line->self));
	qp_table_add_states(table, &line->total);
	qp_table_add_text(table, description);
}

static json_t *line_to_json(const struct qp_line_samples *line, GHashTable *sources)
{
	return json_pack("{so so so so so so so so}", "source",
			 qp_json_text(source_text(line, sources)), "file", qp_json_text(line->file),
			 "line", line->file ? json_integer(line->line) : json_null(), "offset",
			 json_sprintf("0x%" PRIx64, line->offset), "samples",
			 qp_json_count(line->samples), "self_samples",
			 qp_json_count(line->self_samples), "total", qp_json_times(&line->total),
			 "self", qp_json_times(&line->self));
}

static void print(const struct qp_output *output, const GPtrArray *states)
{
	const struct qp_function *function = output->subject->function;
	g_autoptr(GArray) lines = qp_line_samples_of(output->profile, states, function);
	g_autoptr(GHashTable) sources =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);
	g_autoptr(qp_table) table = qp_table_create(columns);
	bool has_lines = false;
	for (guint i = 0; i < lines->len; i++) {
		const struct qp_line_samples *line =
			&g_array_index(lines, struct qp_line_samples, i);
		g_autofree char *description = describe(line, function, sources);
		add_row(table, line, description);
		has_lines |= line->file != NULL;
	}
	if (!has_lines)
		qp_warn("%s has no line numbers, so instructions are listed; build it with -g, or "
			"install its debug symbols",
			output->subject->label);
	qp_table_sort(table, output->sort);
	if (output->json) {
		qp_json_begin_list(output->json, "lines");
		for (size_t i = 0; i < qp_table_length(table); i++)
			qp_json_write_element(output->json,
					      line_to_json(qp_table_subject(table, i), sources));
		return;
	}
	g_autofree char *title =
		g_strdup_printf("Estimates for the lines of %s:", output->subject->label);
	if (output->format == QP_FORMAT_TEXT)
		qp_print_paragraph(output->file, title);
	/* In the order of the source, a limit could cut off the hottest line. */
	qp_table_print(table, output->format, output->sort ? output->limit : 0, output->file);
}

static bool check(const struct qp_output *output, GError **error)
{
	return output->subject->figures->samples ||
	       qp_fail(error,
		       "there are no samples of %s: record with --sample, or at a higher rate, as "
		       "in --sample=10000",
		       output->subject->label);
}

static const struct qp_view annotate_view = {
	.name = "annotate",
	.help = "The samples of FUNCTION, for each source line",
	.takes_function = true,
	.columns = columns,
	.observe = qp_line_samples_observe,
	.destroy = (GDestroyNotify)g_hash_table_destroy,
	.check = check,
	.print = print,
};
QP_VIEW(annotate_view);
