#include "analyzer/output/periods.h"

#include <inttypes.h>

#include "analyzer/output/labels.h"
#include "analyzer/output/remarks.h"
#include "common/containers.h"
#include "common/duration.h"
#include "common/numbers.h"

#define BAR_WIDTH 40
/* Text lists this many cycles, or all that missed if they are more, unless the limit is 0. */
#define LEAST_CYCLES 5
/* A loop whose period is off the given one by more is said to drift. */
#define DRIFT_PERMILLE 2

static const struct qp_facts *facts_of(const struct qp_periods *periods,
				       const struct qp_cycle *cycle)
{
	return qp_model_facts(periods->profile->models->pdata[cycle->host]);
}

static char *describe_loop(const struct qp_periods *periods)
{
	const struct qp_cycle *first = &g_array_index(periods->cycles, struct qp_cycle, 0);
	g_autofree char *who = qp_thread_text(first->thread);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s: %u cycles with a period of %s, in ", periods->row->label,
			periods->cycles->len, qp_duration_format(periods->period_ns).text);
	if (periods->threads > 1)
		g_string_append_printf(text, "%u threads.", periods->threads);
	else
		g_string_append_printf(text, "thread %s.", who);
	g_string_append_printf(text, " %" PRIu64 " %s more than %s after being due",
			       periods->misses, periods->deadline_is_for_start ? "began" : "ended",
			       qp_duration_format(periods->deadline_ns).text);
	if (periods->skipped)
		g_string_append_printf(text, ", and %" PRIu64 " more %s skipped", periods->skipped,
				       periods->skipped == 1 ? "was" : "were");
	g_string_append_c(text, '.');
	return g_string_free(text, FALSE);
}

static GPtrArray *notes_of(const struct qp_periods *periods)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	uint64_t found_ns = periods->found_period_ns;
	uint64_t drift_ns = qp_distance(found_ns, periods->period_ns);
	if (!found_ns)
		g_ptr_array_add(notes, g_strdup("The starts show no period of their own: they are "
						"too few, or the function is not periodic."));
	else if (qp_permille(drift_ns, periods->period_ns) > DRIFT_PERMILLE)
		g_ptr_array_add(notes,
				g_strdup_printf("The usual period is %s, so the loop %s %s in each "
						"cycle.",
						qp_duration_format(found_ns).text,
						found_ns > periods->period_ns ? "loses" : "gains",
						qp_duration_format(drift_ns).text));
	if (periods->other_threads)
		g_ptr_array_add(notes,
				g_strdup_printf("Threads that call it at another period or at "
						"none are left out: %u. Choose one with --tid.",
						periods->other_threads));
	if (periods->gaps)
		g_ptr_array_add(notes,
				g_strdup_printf("Gaps in the recording: %" PRIu64 ". The grid "
						"begins anew after each.",
						periods->gaps));
	return notes;
}

json_t *qp_periods_summary_json(const struct qp_periods *periods)
{
	json_t *histogram = json_array();
	QP_FOR_EACH_VALUE(const struct qp_jitter_bucket, bucket, periods->histogram)
		json_array_append_new(histogram,
				      json_pack("{so so so}", "under_ns",
						qp_json_count(bucket->under_ns), "shorter",
						qp_json_count(bucket->shorter), "longer",
						qp_json_count(bucket->longer)));
	g_autofree char *summary = describe_loop(periods);
	g_autoptr(GPtrArray) notes = notes_of(periods);
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(periods->profile);
	return json_pack("{so so so so so so so so so so so s[o] so so}", "function",
			 qp_json_text(periods->row->function->name), "period_ns",
			 qp_json_count(periods->period_ns), "found_period_ns",
			 periods->found_period_ns ? qp_json_count(periods->found_period_ns)
						  : json_null(),
			 "deadline_ns", qp_json_count(periods->deadline_ns), "cycles",
			 qp_json_count(periods->cycles->len), "misses",
			 qp_json_count(periods->misses), "skipped", qp_json_count(periods->skipped),
			 "jitter", qp_json_percentiles(&periods->jitter), "lateness",
			 qp_json_percentiles(&periods->lateness), "response",
			 qp_json_percentiles(&periods->response), "histogram", histogram, "summary",
			 qp_json_text(summary), "notes", qp_json_texts(notes), "warnings",
			 qp_json_texts(warnings));
}

json_t *qp_cycle_json(const struct qp_periods *periods, const struct qp_cycle *cycle)
{
	return json_pack("{so so so so sb so si so}", "number", qp_json_count(cycle->number),
			 "begin_ns", qp_json_count(cycle->during.begin_ns), "late_ns",
			 qp_json_count(cycle->late_ns), "end_ns",
			 qp_json_count(cycle->during.end_ns), "missed", cycle->misses, "skipped",
			 qp_json_count(cycle->skipped), "tid", cycle->thread->tid, "host",
			 qp_json_text(facts_of(periods, cycle)->host));
}

static void print_json(const struct qp_periods *periods, FILE *out)
{
	g_autoptr(GPtrArray) cycles = qp_periods_by_lateness(periods);
	struct qp_json_writer json = qp_json_begin(out);
	qp_json_write_members(&json, qp_periods_summary_json(periods));
	qp_json_begin_list(&json, "late");
	QP_FOR_EACH(const struct qp_cycle, cycle, cycles)
		qp_json_write_element(&json, qp_cycle_json(periods, cycle));
	qp_json_end(&json);
}

static const struct qp_column cycle_columns[] = {
	{ "number", "Call", QP_COLUMN_ID, QP_ALWAYS },
	{ "begin_ns", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Began", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "late_ns", "Late", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "wall_ns", "Took", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "skipped", "Skipped", QP_COLUMN_COUNT, QP_IF_ANY },
	{ "missed", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "tid", "TID", QP_COLUMN_ID, QP_ALWAYS },
	{ "host", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Deadline", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static void add_cycle(struct qp_table *table, const struct qp_periods *periods,
		      const struct qp_cycle *cycle)
{
	const struct qp_facts *facts = facts_of(periods, cycle);
	qp_table_add_row(table, cycle);
	qp_table_add_number(table, (int64_t)cycle->number);
	qp_table_add_number(table, (int64_t)cycle->during.begin_ns);
	qp_table_add_number(table, (int64_t)(cycle->during.begin_ns - facts->first_ns));
	qp_table_add_number(table, (int64_t)cycle->late_ns);
	qp_table_add_number(table, (int64_t)qp_interval_length(cycle->during));
	qp_table_add_number(table, (int64_t)cycle->skipped);
	qp_table_add_number(table, cycle->misses);
	qp_table_add_number(table, cycle->thread->tid);
	qp_table_add_text(table, facts->host);
	qp_table_add_text(table, cycle->misses ? "missed" : "met");
}

static void print_csv(const struct qp_periods *periods, FILE *out)
{
	g_autoptr(qp_table) table = qp_table_create(cycle_columns);
	QP_FOR_EACH_VALUE(const struct qp_cycle, cycle, periods->cycles) {
		add_cycle(table, periods, cycle);
		qp_table_drain(table, QP_FORMAT_CSV, out);
	}
	qp_table_print(table, QP_FORMAT_CSV, 0, out);
}

static void add_spread(struct qp_table *table, const struct qp_durations *durations,
		       const char *name)
{
	qp_table_add_row(table, durations);
	qp_table_add_number(table, (int64_t)qp_durations_percentile(durations, 50));
	qp_table_add_number(table, (int64_t)qp_durations_percentile(durations, 99));
	qp_table_add_number(table, (int64_t)durations->max_ns);
	qp_table_add_text(table, name);
}

static void print_spreads(const struct qp_periods *periods, FILE *out)
{
	static const struct qp_column columns[] = {
		{ NULL, "p50", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "p99", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Max", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Of", QP_COLUMN_TEXT, QP_SENTENCES },
		{ 0 },
	};
	g_autoptr(qp_table) table = qp_table_create(columns);
	add_spread(table, &periods->jitter, "jitter: start to start, off the period");
	add_spread(table, &periods->lateness, "lateness: from due to start");
	add_spread(table, &periods->response, "response: from due to end");
	qp_table_print(table, QP_FORMAT_TEXT, 0, out);
}

/* A bar that the table had to cut would be out of scale. */
static unsigned bar_width(uint64_t most, FILE *out)
{
	g_autofree char *figures =
		g_strdup_printf("1.00ms %7" PRIu64 " %6" PRIu64 "  ", most, most);
	unsigned width = qp_output_width(out);
	return width ? MIN(BAR_WIDTH, qp_room_beside(width, (unsigned)strlen(figures))) : BAR_WIDTH;
}

static void print_histogram(const struct qp_periods *periods, FILE *out)
{
	static const struct qp_column columns[] = {
		{ NULL, "Under", QP_COLUMN_DURATION, QP_ALWAYS },
		{ NULL, "Shorter", QP_COLUMN_COUNT, QP_ALWAYS },
		{ NULL, "Longer", QP_COLUMN_COUNT, QP_ALWAYS },
		{ NULL, "Jitter", QP_COLUMN_TEXT, QP_ALWAYS },
		{ 0 },
	};
	uint64_t most = 1;
	QP_FOR_EACH_VALUE(const struct qp_jitter_bucket, bucket, periods->histogram)
		most = MAX(most, bucket->shorter + bucket->longer);
	unsigned width = bar_width(most, out);
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH_VALUE(const struct qp_jitter_bucket, bucket, periods->histogram) {
		uint64_t count = bucket->shorter + bucket->longer;
		g_autofree char *bar = g_strnfill((count * width + most - 1) / most, '#');
		qp_table_add_row(table, bucket);
		qp_table_add_number(table, (int64_t)bucket->under_ns);
		qp_table_add_number(table, (int64_t)bucket->shorter);
		qp_table_add_number(table, (int64_t)bucket->longer);
		qp_table_add_text(table, bar);
	}
	qp_table_print(table, QP_FORMAT_TEXT, 0, out);
}

/* Those that missed come first, since a cycle can begin on time and still miss. */
static int compare_misses(gconstpointer left, gconstpointer right)
{
	const struct qp_cycle *a = *(const struct qp_cycle *const *)left;
	const struct qp_cycle *b = *(const struct qp_cycle *const *)right;
	return qp_larger_first(a->misses ? qp_cycle_response_ns(a) : 0,
			       b->misses ? qp_cycle_response_ns(b) : 0);
}

static void print_worst(const struct qp_periods *periods, size_t limit, FILE *out)
{
	g_autoptr(GPtrArray) cycles = qp_periods_by_lateness(periods);
	g_ptr_array_sort(cycles, compare_misses);
	size_t wanted = limit ? MIN(limit, MAX(periods->misses, LEAST_CYCLES)) : cycles->len;
	g_autoptr(qp_table) table = qp_table_create(cycle_columns);
	for (guint i = 0; i < MIN(wanted, cycles->len); i++)
		add_cycle(table, periods, cycles->pdata[i]);
	qp_print_next_paragraph(out, "The worst cycles:");
	qp_table_print(table, QP_FORMAT_TEXT, 0, out);
	qp_print_rows_left_out(out, cycles->len - qp_table_length(table));
}

static void print_text(const struct qp_periods *periods, size_t limit, FILE *out)
{
	g_autofree char *summary = describe_loop(periods);
	qp_print_paragraph(out, summary);
	fputc('\n', out);
	print_spreads(periods, out);
	fputc('\n', out);
	print_histogram(periods, out);
	print_worst(periods, limit, out);
	g_autoptr(GPtrArray) notes = notes_of(periods);
	QP_FOR_EACH(const char, note, notes)
		qp_print_next_paragraph(out, note);
	qp_print_next_paragraph(out, "'qprof why --function NAME --call N' says why a cycle took "
				     "long, and with --late why it began late.");
}

void qp_periods_print(const struct qp_periods *periods, enum qp_format format, size_t limit,
		      FILE *out)
{
	if (format == QP_FORMAT_JSON)
		print_json(periods, out);
	else if (format == QP_FORMAT_CSV)
		print_csv(periods, out);
	else
		print_text(periods, limit, out);
}
