#include <inttypes.h>

#include "analyzer/reports/remarks.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

/* Of JavaScript. */
#define LARGEST_EXACT_NUMBER (UINT64_C(1) << 53)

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

char *qp_answer_summary(const struct qp_index *index, const struct qp_profile *profile)
{
	g_autofree char *title = g_strjoinv(", ", index->paths);
	json_t *summary =
		json_pack("{so ss so so so so so so}", "title", qp_json_text(title), "scheduler",
			  qp_scheduler_name(profile->scheduler), "origin",
			  json_sprintf("%" PRIu64, index->first_ns), "begin_ns",
			  qp_json_count(qp_index_relative(index, index->begin_ns)), "end_ns",
			  qp_json_count(qp_index_relative(index, index->end_ns)),
			  "skipped_under_ns", qp_json_count(index->skipped_under_ns), "names",
			  qp_json_texts(index->names), "modules", qp_answer_modules(profile));
	add_hosts(summary, index, profile);
	add_remarks(summary, index, profile);
	return qp_answer_with_functions(summary, profile);
}
