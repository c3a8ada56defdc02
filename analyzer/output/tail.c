#include "analyzer/output/tail.h"

#include "analyzer/output/remarks.h"
#include "analyzer/output/sentences.h"
#include "analyzer/output/tags.h"
#include "analyzer/output/tail_sentences.h"
#include "common/containers.h"

/* Unless the limit is 0, a cause with less of the slow calls is left out, but for a first few. */
#define LEAST_PERMILLE 10
#define LEAST_CAUSES 3

static json_t *cause_json(const struct qp_tail *tail, const struct qp_tail_cause *cause)
{
	json_t *object = qp_cause_json(tail->why.profile, &cause->cause);
	json_object_update_new(object,
			       json_pack("{so so so so so}", "calls", qp_json_count(cause->calls),
					 "worst_call", qp_json_count(cause->worst->number),
					 "worst_ns", qp_json_count(cause->worst_ns), "typical_ns",
					 json_integer(cause->typical_ns), "extra_ns",
					 json_integer(cause->extra_ns)));
	return object;
}

static json_t *common_tags_json(const struct qp_call_set *set)
{
	json_t *tags = json_array();
	QP_FOR_EACH_VALUE(const struct qp_common_tag, common, set->common_tags)
		json_array_append_new(
			tags, json_pack("{so so so so}", "name", qp_json_text(common->tag.name),
					"value", qp_tag_value_json(&common->tag), "slow_calls",
					qp_json_count(common->slow_calls), "other_calls",
					qp_json_count(common->other_calls)));
	return tags;
}

static json_t *headline_json(const struct qp_tail *tail)
{
	enum qp_cause_kind kind = tail->largest_kind;
	g_autofree char *text = qp_tail_headline(tail);
	return json_pack("{ss so so}", "kind", qp_cause_kind_name(kind), "ns",
			 qp_json_count(tail->why.explanation->ns_by_kind[kind]), "text",
			 qp_json_text(text));
}

static json_t *chosen_json(const struct qp_call_set *set, const struct qp_chosen_call *chosen)
{
	return chosen->call.thread ? qp_call_json(&chosen->call, chosen->tags, chosen->number,
						  qp_call_set_facts(set, chosen->host))
				   : json_null();
}

json_t *qp_tail_json(const struct qp_tail *tail)
{
	const struct qp_call_set *set = &tail->set;
	json_t *causes = json_array();
	QP_FOR_EACH(const struct qp_tail_cause, cause, tail->causes)
		json_array_append_new(causes, cause_json(tail, cause));
	json_t *typical = qp_json_times(&tail->typical_total);
	json_object_set_new(typical, "calls", qp_json_count(set->typical->len));
	g_autoptr(GPtrArray) summary = qp_tail_summary(tail);
	g_autoptr(GPtrArray) notes = qp_tail_notes(tail);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(set->profile);
	char *overhead = qp_why_overhead_warning(&tail->why);
	if (overhead)
		g_ptr_array_add(warnings, overhead);
	return json_pack(
		"{so ss so so so so so so sb so so so so so so}", "function",
		qp_json_text(tail->why.row->function->name), "scheduler",
		qp_scheduler_name(set->profile->scheduler), "calls", qp_json_count(set->calls),
		"selected", qp_json_count(set->selected), "explained",
		qp_json_count(set->slow->len), "total", qp_json_times(&tail->total), "typical",
		typical, "median", chosen_json(set, &set->median), "priority_inversion",
		tail->why.explanation->inversion != NULL, "headline", headline_json(tail),
		"summary", qp_json_texts(summary), "notes", qp_json_texts(notes), "warnings",
		qp_json_texts(warnings), "common_tags", common_tags_json(set), "causes", causes);
}

static void add_means(struct qp_table *table, const int64_t *ns, const char *name)
{
	int64_t wall_ns = 0;
	for (int state = 0; state < QP_STATE_COUNT; state++)
		wall_ns += ns[state];
	qp_table_add_row(table, NULL);
	qp_table_add_number(table, wall_ns);
	for (int state = 0; state < QP_STATE_COUNT; state++)
		qp_table_add_number(table, ns[state]);
	qp_table_add_text(table, name);
}

static void print_comparison(const struct qp_tail *tail, FILE *out)
{
	static const struct qp_column columns[] = {
		{ NULL, "Wall", QP_COLUMN_DURATION, QP_ALWAYS },
		QP_STATE_COLUMNS,
		{ NULL, "Mean of", QP_COLUMN_TEXT, QP_SENTENCES },
		{ 0 },
	};
	guint typical_calls = tail->set.typical->len;
	int64_t slow[QP_STATE_COUNT], typical[QP_STATE_COUNT], extra[QP_STATE_COUNT];
	for (int state = 0; state < QP_STATE_COUNT; state++) {
		slow[state] = (int64_t)(tail->total.ns[state] / tail->set.slow->len);
		typical[state] = (int64_t)(tail->typical_total.ns[state] / MAX(typical_calls, 1));
		extra[state] = slow[state] - typical[state];
	}
	g_autoptr(qp_table) table = qp_table_create(columns);
	add_means(table, slow, "the slow calls");
	if (typical_calls) {
		add_means(table, typical, "typical calls");
		add_means(table, extra, "the extra time");
	}
	qp_table_print(table, QP_FORMAT_TEXT, 0, out);
}

static const struct qp_column cause_columns[] = {
	{ "extra_ns", "Extra", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "typical_ns", "Typical", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "percent", "Share", QP_COLUMN_PERMILLE, QP_ALWAYS },
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "worst_call", "Worst", QP_COLUMN_ID, QP_ALWAYS },
	{ "worst_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	QP_CAUSE_COLUMNS,
	{ 0 },
};

static void begin_row(struct qp_table *table, const struct qp_tail *tail,
		      const struct qp_tail_cause *sum)
{
	qp_table_add_row(table, NULL);
	qp_table_add_number(table, sum->extra_ns);
	qp_table_add_number(table, sum->typical_ns);
	qp_table_add_number(table, qp_permille(sum->cause.ns, tail->why.explanation->wall_ns));
}

static void add_cause(struct qp_table *table, const struct qp_tail *tail,
		      const struct qp_tail_cause *sum)
{
	begin_row(table, tail, sum);
	qp_table_add_number(table, (int64_t)sum->calls);
	qp_table_add_number(table, (int64_t)sum->worst->number);
	qp_table_add_number(table, (int64_t)sum->worst_ns);
	qp_table_add_number(table, (int64_t)sum->cause.ns);
	qp_table_add_cause(table, tail->why.profile->symbolizer, &sum->cause);
}

static void print_causes(const struct qp_tail *tail, enum qp_format format, size_t limit, FILE *out)
{
	g_autoptr(qp_table) table = qp_table_create(cause_columns);
	struct qp_tail_cause rest = { 0 };
	QP_FOR_EACH(const struct qp_tail_cause, sum, tail->causes) {
		size_t place = qp_table_length(table);
		bool is_notable = place < LEAST_CAUSES ||
				  qp_permille(sum->cause.ns, tail->why.explanation->wall_ns) >=
					  LEAST_PERMILLE;
		if (!limit || (place < limit && is_notable)) {
			add_cause(table, tail, sum);
		} else {
			rest.extra_ns += sum->extra_ns;
			rest.typical_ns += sum->typical_ns;
			rest.cause.ns += sum->cause.ns;
		}
	}
	if (rest.cause.ns) {
		g_autofree char *text = g_strdup_printf("%zu more; --limit 0 shows all",
							tail->causes->len - qp_table_length(table));
		begin_row(table, tail, &rest);
		for (const struct qp_column *column = cause_columns + 3; column[1].key; column++)
			qp_table_add_blank(table);
		qp_table_add_text(table, text);
	}
	qp_table_print(table, format, 0, out);
}

void qp_tail_print_csv(const struct qp_tail *tail, FILE *out)
{
	print_causes(tail, QP_FORMAT_CSV, 0, out);
}

void qp_tail_print_text(const struct qp_tail *tail, size_t limit, FILE *out)
{
	g_autoptr(GPtrArray) summary = qp_tail_summary(tail);
	QP_FOR_EACH(const char, sentence, summary) {
		qp_print_paragraph(out, sentence);
		fputc('\n', out);
	}
	print_comparison(tail, out);
	if (tail->causes->len) {
		qp_print_next_paragraph(out, "Causes, with their times in one call on average "
					     "(--call N explains the worst call alone):");
		print_causes(tail, QP_FORMAT_TEXT, limit, out);
		qp_why_print_chain(&tail->why, limit, out);
	}
	g_autoptr(GPtrArray) notes = qp_tail_notes(tail);
	QP_FOR_EACH(const char, note, notes)
		qp_print_next_paragraph(out, note);
}
