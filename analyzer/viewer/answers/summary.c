/* Answers the page's first request: the trace's range, threads, CPUs and names. */
#include <inttypes.h>

#include "analyzer/output/dropped.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/remarks.h"
#include "analyzer/viewer/answers/answers.h"
#include "common/loops.h"

/* Of JavaScript. */
#define LARGEST_EXACT_NUMBER (UINT64_C(1) << 53)

/* Of a process that did not exit: for each thread that was in a call, and for its first. */
static json_t *describe_ending(const struct qp_index *index, const struct qp_thread *thread)
{
	if (!thread->process_end.is_known || !thread->process_end.signal ||
	    !(thread->last_stack || thread->process_end.at_fault || thread->tid == thread->pid))
		return json_null();
	struct qp_symbolizer *symbolizer = index->store->profile->symbolizer;
	g_autofree char *text = qp_ending_text(thread->process_end.signal, 0);
	g_autofree char *stack =
		thread->last_stack ? qp_stack_text(symbolizer, thread->last_stack) : NULL;
	uint64_t at_ns = thread->ended ? thread->end_ns : index->end_ns;
	return json_pack("{ss so so sb}", "text", text, "stack", qp_json_text(stack), "at_ns",
			 qp_json_count(qp_index_relative(index, at_ns)), "at_fault",
			 thread->process_end.at_fault);
}

static json_t *describe_thread(const struct qp_index *index, const struct qp_index_group *group,
			       guint host)
{
	const struct qp_thread *thread = group->thread;
	json_t *counters = json_array();
	QP_FOR_EACH_LISTED(const struct qp_lane, lane, group->lanes->lanes)
		if (lane->kind == QP_LANE_COUNTER)
			json_array_append_new(counters,
					      qp_json_count(qp_index_name(group->host, lane->row)));
	json_t *object = qp_json_thread(index->store->profile->symbolizer, thread);
	json_object_set_new(object, "begin_ns",
			    qp_json_count(qp_index_relative(index, thread->begin_ns)));
	json_object_set_new(object, "ending", describe_ending(index, thread));
	json_object_update_new(object, json_pack("{si sb si sb so}", "host", host, "listed",
						 qp_thread_is_listed(thread), "rows",
						 group->lanes->call_rows, "has_marks",
						 qp_group_lane(group->lanes, QP_LANE_MARKS) != NULL,
						 "counters", counters));
	return object;
}

static void write_threads(struct qp_json_writer *json, const struct qp_index *index)
{
	guint host = 0;
	qp_json_begin_list(json, "threads");
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, index->threads) {
		while (index->hosts->pdata[host] != group->host)
			host++;
		qp_json_write_element(json, describe_thread(index, group, host));
	}
}

static void add_hosts(json_t *summary, const struct qp_index *index)
{
	json_t *hosts = json_array();
	json_t *cpus = json_array();
	json_t *names = json_pack("[sssss]", "", "a thread", "a timer", "I/O", "an interrupt");
	for (int cause = 0; cause < QP_MIGRATION_CAUSE_COUNT; cause++)
		json_array_append_new(names, json_string(qp_migration_cause_name(cause)));
	for (guint number = 0; number < index->hosts->len; number++) {
		const struct qp_host_store *store = index->store->hosts->pdata[number];
		const struct qp_facts *facts = qp_model_facts(store->model);
		json_array_append_new(hosts, qp_json_text(facts->host));
		for (guint cpu = 0; cpu < facts->cpu_count; cpu++)
			json_array_append_new(cpus,
					      json_pack("{si si}", "host", number, "number", cpu));
		for (guint name = 1; name < store->names->len; name++)
			json_array_append_new(names, qp_json_text(store->names->pdata[name]));
	}
	json_object_update_new(
		summary, json_pack("{so so so}", "hosts", hosts, "cpus", cpus, "names", names));
}

/* The kinds of delay that any thread has, for the legend. */
static json_t *list_delays(const struct qp_index *index)
{
	json_t *kinds = json_array();
	for (enum qp_lane_kind kind = QP_LANE_FAULTS; kind <= QP_LANE_THROTTLES; kind++) {
		bool has_any = false;
		QP_FOR_EACH_VALUE(const struct qp_index_group, group, index->threads)
			has_any |= qp_group_lane(group->lanes, kind) != NULL;
		if (has_any)
			json_array_append_new(kinds, json_string(qp_lane_kind_name(kind)));
	}
	return kinds;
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

char *qp_answer_summary(const struct qp_index *index)
{
	const struct qp_profile *profile = index->store->profile;
	g_autofree char *title = g_strjoinv(", ", index->store->reader.paths);
	json_t *summary =
		json_pack("{so ss so so so so}", "title", qp_json_text(title), "scheduler",
			  qp_scheduler_name(profile->scheduler), "origin",
			  json_sprintf("%" PRIu64, index->first_ns), "begin_ns",
			  qp_json_count(qp_index_relative(index, index->begin_ns)), "end_ns",
			  qp_json_count(qp_index_relative(index, index->end_ns)),
			  "skipped_under_ns", qp_json_count(index->skipped_under_ns));
	json_object_set_new(summary, "delays", list_delays(index));
	json_object_set_new(summary, "full_names",
			    json_boolean(qp_symbolizer_uses_full_names(profile->symbolizer)));
	add_hosts(summary, index);
	add_remarks(summary, index, profile);
	struct qp_answer answer;
	qp_answer_begin(&answer);
	qp_json_write_members(&answer.json, summary);
	qp_dropped_write_json(&answer.json, profile);
	write_threads(&answer.json, index);
	return qp_answer_end_with_profile(&answer, profile);
}
