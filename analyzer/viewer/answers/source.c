/* Answers with the text around the first line of a function, and the lines at which it waited. */
#include <inttypes.h>

#include "analyzer/output/source_file.h"
#include "analyzer/query/wait_lines.h"
#include "analyzer/viewer/answers/answers.h"

/* Debug information does not say where a function ends. */
#define LINES_BEFORE 200
#define LINES_AFTER 3000

static json_t *describe_waits(const GArray *lines)
{
	json_t *list = json_array();
	QP_FOR_EACH_VALUE(const struct qp_wait_line, line, lines)
		json_array_append_new(
			list,
			json_pack("{so so so so so so so si}", "file", qp_json_text(line->file),
				  "line", line->file ? json_integer(line->line) : json_null(),
				  "offset", json_sprintf("0x%" PRIx64, line->offset), "total_ns",
				  qp_json_count(line->ns), "count", qp_json_count(line->count),
				  "max_ns", qp_json_count(line->max_ns), "max_begin_ns",
				  qp_json_count(line->max_begin_ns), "tid", line->tid));
	return list;
}

json_t *qp_answer_source(const struct qp_store *store, const struct qp_selection *selection,
			 const struct qp_function *function, GError **error)
{
	g_autoptr(GArray) waits = qp_wait_lines_find(store, selection, function, error);
	if (!waits)
		return NULL;
	g_auto(GStrv) lines = function->file ? qp_source_file_read(function->file) : NULL;
	guint count = lines ? g_strv_length(lines) : 0;
	guint first = function->line > LINES_BEFORE ? function->line - LINES_BEFORE : 1;
	json_t *text = json_array();
	for (guint line = first; line <= MIN(count, function->line + LINES_AFTER); line++)
		json_array_append_new(text, qp_json_text(lines[line - 1]));
	return json_pack("{so so so so}", "file", qp_json_text(function->file), "first_line",
			 qp_json_count(first), "text", text, "waits", describe_waits(waits));
}
