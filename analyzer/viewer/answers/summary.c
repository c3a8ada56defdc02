#include <inttypes.h>

#include "analyzer/reports/remarks.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

/* Of JavaScript. */
#define LARGEST_EXACT_NUMBER (UINT64_C(1) << 53)

static int append_text(const char *text, size_t size, void *string)
{
	g_string_append_len(string, text, (gssize)size);
	return 0;
}

char *qp_answer_text(json_t *object)
{
	GString *text = g_string_new(NULL);
	json_object_set_new(object, "schema", json_integer(QP_JSON_SCHEMA));
	json_dump_callback(object, append_text, text, JSON_COMPACT);
	json_decref(object);
	return g_string_free(text, FALSE);
}

json_t *qp_answer_function(const struct qp_row *row)
{
	const struct qp_function *function = row->function;
	json_t *object = qp_json_function(row);
	json_t *key = function->kind == QP_FUNCTION_LABEL
			      ? json_sprintf("block:%s", function->name)
			      : json_sprintf("%" PRIx64 "+%" PRIx64,
					     function->module ? function->module->key : 0,
					     function->offset);
	json_object_set_new(object, "key", key);
	json_object_set_new(object, "label", qp_json_text(row->label));
	return object;
}

static json_t *describe_thread(const struct qp_group *group, const struct qp_thread *thread,
			       const struct qp_profile *profile, guint host)
{
	json_t *counters = json_array();
	QP_FOR_EACH(const struct qp_lane, lane, group->lanes)
		if (lane->kind == QP_LANE_COUNTER)
			json_array_append_new(counters, json_integer(lane->row));
	json_t *object = qp_json_thread(profile->symbolizer, thread);
	json_object_set_new(object, "begin_ns",
			    qp_json_count(qp_index_relative(group->host->index, thread->begin_ns)));
	json_object_update_new(object,
			       json_pack("{si sb si sb so}", "host", host, "listed",
					 qp_thread_is_listed(thread), "rows", group->call_rows,
					 "has_marks", group->by_kind[QP_LANE_MARKS] != NULL,
					 "counters", counters));
	return object;
}

static void add_hosts(json_t *summary, const struct qp_index *index,
		      const struct qp_profile *profile)
{
	json_t *hosts = json_array();
	json_t *threads = json_array();
	json_t *cpus = json_array();
	for (guint number = 0; number < index->hosts->len; number++) {
		const struct qp_host_index *host = index->hosts->pdata[number];
		json_array_append_new(hosts, qp_json_text(qp_model_facts(host->model)->host));
		QP_FOR_EACH(const struct qp_thread, thread, qp_model_threads(host->model))
			json_array_append_new(threads,
					      describe_thread(host->threads->pdata[thread->index],
							      thread, profile, number));
		for (guint cpu = 0; cpu < host->cpus->len; cpu++)
			json_array_append_new(cpus,
					      json_pack("{si si}", "host", number, "number", cpu));
	}
	json_object_update_new(
		summary, json_pack("{so so so}", "hosts", hosts, "threads", threads, "cpus", cpus));
}

static void add_remarks(json_t *summary, const struct qp_index *index,
			const struct qp_profile *profile)
{
	g_autofree char *heading = qp_profile_heading(profile);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(profile);
	g_autoptr(GPtrArray) notes = qp_profile_footnotes(profile);
	if (index->too_deep)
		g_ptr_array_add(warnings, g_strdup_printf("The timeline and the plots leave out "
							  "calls below a thread's first %d rows.",
							  QP_MAX_CALL_ROWS));
	if (index->end_ns - index->first_ns > LARGEST_EXACT_NUMBER)
		g_ptr_array_add(
			warnings,
			g_strdup("These traces span over 104 days, so the timeline rounds times "
				 "and cannot explain calls. View them one at a time."));
	if (!profile->rows->len)
		g_ptr_array_add(notes, g_strdup(qp_profile_why_no_functions(profile)));
	json_object_update_new(summary,
			       json_pack("{so so so}", "heading", qp_json_text(heading), "warnings",
					 qp_json_texts(warnings), "notes", qp_json_texts(notes)));
}

/* One at a time, as a function takes ten times more memory as an object than as text. */
static char *write_with_functions(json_t *summary, const struct qp_profile *profile)
{
	char *text = NULL;
	size_t size = 0;
	struct qp_json_writer writer = qp_json_begin(open_memstream(&text, &size));
	const char *key;
	json_t *value;
	json_object_foreach(summary, key, value) qp_json_write(&writer, key, json_incref(value));
	qp_json_begin_list(&writer, "functions");
	QP_FOR_EACH(const struct qp_row, row, profile->rows)
		qp_json_write_element(&writer, qp_answer_function(row));
	qp_json_end(&writer);
	fclose(writer.out);
	return text;
}

char *qp_answer_summary(const struct qp_index *index, const struct qp_profile *profile)
{
	g_autofree char *title = g_strjoinv(", ", index->paths);
	json_auto_t *summary =
		json_pack("{so ss so so so so so so}", "title", qp_json_text(title), "scheduler",
			  qp_scheduler_name(profile->scheduler), "origin",
			  json_sprintf("%" PRIu64, index->first_ns), "begin_ns",
			  qp_json_count(qp_index_relative(index, index->begin_ns)), "end_ns",
			  qp_json_count(qp_index_relative(index, index->end_ns)),
			  "skipped_under_ns", qp_json_count(index->skipped_under_ns), "names",
			  qp_json_texts(index->names), "modules", qp_answer_modules(profile));
	add_hosts(summary, index, profile);
	add_remarks(summary, index, profile);
	return write_with_functions(summary, profile);
}
