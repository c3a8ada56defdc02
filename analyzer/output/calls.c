#include "analyzer/output/calls.h"

#include <inttypes.h>

#include "analyzer/output/remarks.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/tags.h"
#include "common/duration.h"

static const struct qp_chosen_call *call_at(const struct qp_call_set *set, guint index)
{
	return &g_array_index(set->slow, struct qp_chosen_call, index);
}

void qp_note_calls_passed_over(GPtrArray *notes, const struct qp_call_set *set)
{
	if (set->slow->len == QP_MAX_CHOSEN_CALLS && set->qualified > QP_MAX_CHOSEN_CALLS)
		g_ptr_array_add(notes,
				g_strdup_printf("These are only the slowest %d of %" PRIu64
						" calls. Take the others with --begin and --end.",
						QP_MAX_CHOSEN_CALLS, set->qualified));
	uint64_t least_ns =
		set->slow->len ? qp_interval_length(call_at(set, set->slow->len - 1)->call.during)
			       : set->filter.slower_than_ns;
	if (qp_call_filter_ranks(&set->filter) && set->longest_incomplete_ns > least_ns)
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"Incomplete calls are left out, of which one took at least %s. "
				"'qprof calls' with no --slowest or --slower-than lists them.",
				qp_duration_format(set->longest_incomplete_ns).text));
}

static GPtrArray *notes_of(const struct qp_call_set *set)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	qp_note_calls_passed_over(notes, set);
	if (set->has_folded)
		g_ptr_array_add(notes,
				g_strdup("Short calls were only counted (--min-duration), so "
					 "they are not listed, and numbers may be too low."));
	const char *missing =
		set->slow->len ? qp_missing_for_waits(qp_call_set_facts(set, call_at(set, 0)->host))
			       : NULL;
	if (missing)
		g_ptr_array_add(notes, g_strdup(missing));
	return notes;
}

static json_t *largest_json(struct qp_symbolizer *symbolizer,
			    const struct qp_largest_cause *largest)
{
	const struct qp_cause *cause = largest->cause;
	if (!cause)
		return json_null();
	g_autofree char *text = qp_cause_text(symbolizer, cause);
	return json_pack("{ss so si si so so so}", "kind", qp_cause_kind_name(cause->kind), "ns",
			 qp_json_count(largest->ns), "pid", cause->thread->pid, "tid",
			 cause->thread->tid, "thread", qp_json_text(cause->thread->name), "stack",
			 qp_json_stack_end(symbolizer, cause->stack, QP_MAX_CAUSE_NAMES), "text",
			 qp_json_text(text));
}

json_t *qp_listed_call_json(const struct qp_call_causes *calls, guint index)
{
	const struct qp_call_set *set = &calls->set;
	const struct qp_chosen_call *chosen = call_at(set, index);
	json_t *object = qp_call_json(&chosen->call, chosen->tags, chosen->number,
				      qp_call_set_facts(set, chosen->host));
	json_object_set_new(object, "cause",
			    largest_json(set->profile->symbolizer, &calls->largest[index]));
	return object;
}

static void print_json(const struct qp_call_causes *calls, const GPtrArray *notes, FILE *out)
{
	const struct qp_call_set *set = &calls->set;
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(set->profile);
	struct qp_json_writer json = qp_json_begin(out);
	qp_json_write(&json, "function", qp_json_text(set->filter.row->function->name));
	qp_json_write(&json, "notes", qp_json_texts(notes));
	qp_json_write(&json, "warnings", qp_json_texts(warnings));
	qp_json_begin_list(&json, "calls");
	for (guint i = 0; i < set->slow->len; i++)
		qp_json_write_element(&json, qp_listed_call_json(calls, i));
	qp_json_end(&json);
}

static const struct qp_column columns[] = {
	{ "number", "Call", QP_COLUMN_ID, QP_ALWAYS },
	{ "begin_ns", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ NULL, "At", QP_COLUMN_ID, QP_ALWAYS },
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Host", QP_COLUMN_TEXT, QP_IF_ANY },
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "tid", "TID", QP_COLUMN_ID, QP_ALWAYS },
	{ "thread", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "complete", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "wall_ns", "Wall", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "migrations", "Migr", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "tags", "Tags", QP_COLUMN_TEXT, QP_IF_ANY },
	{ "cause_kind", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "cause_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "cause", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Largest cause", QP_COLUMN_TEXT, QP_SENTENCES },
	{ 0 },
};

static void add_row(struct qp_table *table, const struct qp_call_causes *calls, guint index)
{
	const struct qp_profile *profile = calls->set.profile;
	const struct qp_chosen_call *chosen = call_at(&calls->set, index);
	const struct qp_stored_call *call = &chosen->call;
	const struct qp_facts *facts = qp_call_set_facts(&calls->set, chosen->host);
	const struct qp_largest_cause *largest = &calls->largest[index];
	uint64_t wall_ns = qp_times_wall(&call->times);
	g_autofree char *at =
		g_strdup_printf("%.6fs", (double)(call->during.begin_ns - facts->first_ns) / 1e9);
	g_autofree char *tags = qp_tags_text(chosen->tags);
	g_autofree char *cause =
		largest->cause ? qp_cause_text(profile->symbolizer, largest->cause) : g_strdup("");
	g_autofree char *share =
		g_strdup_printf("%3.0f%% %s%s", (double)qp_permille(largest->ns, wall_ns) / 10,
				cause, call->complete ? "" : " (incomplete call)");
	qp_table_add_row(table, chosen);
	qp_table_add_number(table, (int64_t)chosen->number);
	qp_table_add_number(table, (int64_t)call->during.begin_ns);
	qp_table_add_text(table, at);
	qp_table_add_text(table, facts->host);
	qp_table_add_text(table, profile->models->len > 1 ? facts->host : "");
	qp_table_add_number(table, call->thread->pid);
	qp_table_add_number(table, call->thread->tid);
	qp_table_add_text(table, call->thread->name);
	qp_table_add_number(table, call->complete);
	qp_table_add_number(table, (int64_t)wall_ns);
	qp_table_add_states(table, &call->times);
	qp_table_add_number(table, (int64_t)call->migrations);
	qp_table_add_text(table, tags);
	qp_table_add_text(table, largest->cause ? qp_cause_kind_name(largest->cause->kind) : "");
	qp_table_add_number(table, (int64_t)largest->ns);
	qp_table_add_text(table, cause);
	qp_table_add_text(table, share);
}

void qp_calls_print(const struct qp_call_causes *calls, enum qp_format format, FILE *out)
{
	const struct qp_call_set *set = &calls->set;
	g_autoptr(GPtrArray) notes = notes_of(set);
	if (format == QP_FORMAT_JSON) {
		print_json(calls, notes, out);
		return;
	}
	g_autoptr(qp_table) table = qp_table_create(columns);
	for (guint i = 0; i < set->slow->len; i++) {
		add_row(table, calls, i);
		qp_table_drain(table, format, out);
	}
	if (set->slow->len || format == QP_FORMAT_CSV)
		qp_table_print(table, format, 0, out);
	if (set->filter.most)
		qp_print_rows_left_out(out, set->qualified - set->slow->len);
	QP_FOR_EACH(const char, note, notes) {
		if (format == QP_FORMAT_CSV)
			qp_inform("%s", note);
		else
			qp_print_next_paragraph(out, note);
	}
}
