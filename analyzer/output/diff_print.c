#include <inttypes.h>

#include "analyzer/output/call_figures.h"
#include "analyzer/output/diff_print.h"
#include "analyzer/output/remarks.h"
#include "analyzer/query/diff.h"
#include "common/duration.h"
#include "common/loops.h"
#include "common/numbers.h"

#define UNEQUAL_PERMILLE 100

static const struct qp_column columns[] = {
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "module", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "file", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "status", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "noise", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "fails", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "old_calls", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "new_calls", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "old_ns", "Old", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "new_ns", "New", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "percent", NULL, QP_COLUMN_PERMILLE, QP_ALWAYS },
	{ NULL, "Change", QP_COLUMN_TEXT, QP_ALWAYS },
	{ NULL, "Chance", QP_COLUMN_DURATION, QP_ALWAYS },
	{ NULL, "Old/call", QP_COLUMN_DURATION, QP_IF_ANY },
	{ NULL, "New/call", QP_COLUMN_DURATION, QP_IF_ANY },
	{ "calls", "Calls", QP_COLUMN_COUNT, QP_ALWAYS },
	{ "total_ns", "Total", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "self_ns", "Self", QP_COLUMN_DURATION, QP_ALWAYS },
	{ "running_ns", "Running", QP_COLUMN_DURATION, QP_BEGINS_BLOCK | QP_IF_ROOM },
	{ "ready_ns", "Ready", QP_COLUMN_DURATION, QP_IF_ROOM },
	{ "blocked_ns", "Blocked", QP_COLUMN_DURATION, QP_IF_ROOM },
	{ "unknown_ns", "Unknown", QP_COLUMN_DURATION, QP_IF_ANY },
	{ "migrations", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "old_mean_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "new_mean_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ "chance_ns", NULL, QP_COLUMN_DURATION, QP_ALWAYS },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static const char *status_of(const struct qp_diff_pair *pair)
{
	if (pair->is_dropped)
		return "dropped";
	if (!pair->old.row)
		return "new";
	return pair->new.row ? "both" : "vanished";
}

static const struct qp_function *function_of(const struct qp_diff_pair *pair)
{
	return (pair->new.row ? pair->new.row : pair->old.row)->function;
}

static int64_t growth(uint64_t old, uint64_t new)
{
	return (int64_t)(new - old);
}

static int64_t wall_growth(const struct qp_times *old, const struct qp_times *new)
{
	return growth(qp_times_wall(old), qp_times_wall(new));
}

static void add_change(struct qp_table *table, const struct qp_diff *diff,
		       const struct qp_diff_pair *pair)
{
	double percent;
	bool has_percent = qp_diff_percent(diff, pair, &percent);
	if (has_percent)
		qp_table_add_number(table, (int64_t)(10 * percent + (percent < 0 ? -0.5 : 0.5)));
	else
		qp_table_add_blank(table);
	g_autofree char *text = has_percent ? g_strdup_printf("%+.0f%%", percent) : g_strdup("-");
	qp_table_add_text(table, pair->old.row && pair->new.row ? text : status_of(pair));
}

static void add_number_if(struct qp_table *table, bool is_known, uint64_t number)
{
	if (is_known)
		qp_table_add_number(table, (int64_t)number);
	else
		qp_table_add_blank(table);
}

static void add_means(struct qp_table *table, const struct qp_diff_pair *pair, bool is_shown)
{
	const struct qp_durations *old = &pair->old.durations;
	const struct qp_durations *new = &pair->new.durations;
	add_number_if(table, is_shown && qp_durations_timed(old), qp_durations_mean(old));
	add_number_if(table, is_shown && qp_durations_timed(new), qp_durations_mean(new));
}

static void add_row(struct qp_table *table, const struct qp_diff *diff,
		    const struct qp_diff_pair *pair)
{
	const struct qp_function *function = function_of(pair);
	const struct qp_call_sums *old = &pair->old.sums;
	const struct qp_call_sums *new = &pair->new.sums;
	qp_table_add_row(table, pair);
	qp_table_add_text(table, pair->name);
	qp_table_add_text(table, function->module ? function->module->path : NULL);
	qp_table_add_text(table, function->file);
	qp_table_add_text(table, status_of(pair));
	qp_table_add_number(table, pair->is_noise);
	qp_table_add_number(table, pair->fails);
	qp_table_add_number(table, (int64_t)old->calls);
	qp_table_add_number(table, (int64_t)new->calls);
	qp_table_add_number(table, (int64_t)qp_diff_measure(diff->options.metric, &pair->old));
	qp_table_add_number(table, (int64_t)qp_diff_measure(diff->options.metric, &pair->new));
	add_change(table, diff, pair);
	add_number_if(table, pair->is_judged, pair->chance_ns);
	add_means(table, pair, !diff->options.metric->least_calls);
	qp_table_add_number(table, growth(old->calls, new->calls));
	qp_table_add_number(table, wall_growth(&old->total, &new->total));
	qp_table_add_number(table, wall_growth(&old->self, &new->self));
	for (int state = 0; state < QP_STATE_COUNT; state++)
		qp_table_add_number(table, growth(old->total.ns[state], new->total.ns[state]));
	qp_table_add_number(table, growth(old->migrations, new->migrations));
	add_means(table, pair, true);
	add_number_if(table, pair->is_judged, pair->chance_ns);
	qp_table_add_text(table, pair->label);
}

static void print_heading(const char *side, const struct qp_profile *profile, FILE *out)
{
	g_autofree char *heading = qp_profile_heading(profile);
	g_autofree char *line = g_strconcat(side, ": ", heading, NULL);
	qp_print_paragraph(out, line);
}

/* Names the first function whose sum went one way while its time per call went the other. */
static char *describe_misleading_sum(const struct qp_diff *diff)
{
	const struct qp_diff_metric *metric = diff->options.metric;
	if (metric->least_calls)
		return NULL;
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs) {
		uint64_t old_ns = qp_durations_mean(&pair->old.durations);
		uint64_t new_ns = qp_durations_mean(&pair->new.durations);
		uint64_t calls = pair->old.sums.calls;
		bool has_grown =
			qp_times_wall(&pair->new.sums.total) > qp_times_wall(&pair->old.sums.total);
		if (!pair->is_noise && old_ns && new_ns && has_grown != (new_ns > old_ns) &&
		    qp_permille(qp_distance(calls, pair->new.sums.calls), calls) > UNEQUAL_PERMILLE)
			return g_strdup_printf(
				"The traces hold unequal amounts of work, so sums mislead: %s had "
				"%" PRIu64 " calls of %s, and now has %" PRIu64
				" of %s. Use --metric mean, p50 or p99.",
				pair->label, calls, qp_duration_format(old_ns).text,
				pair->new.sums.calls, qp_duration_format(new_ns).text);
	}
	return NULL;
}

static void print_text(const struct qp_diff *diff, const struct qp_table *table, size_t limit,
		       FILE *out)
{
	for (unsigned i = 0; i < diff->baseline_count; i++)
		print_heading("Old", diff->baselines[i].profile, out);
	print_heading("New", diff->new, out);
	fputc('\n', out);
	g_autoptr(GString) note = g_string_new("No function changed.");
	if (qp_table_length(table)) {
		qp_table_print(table, QP_FORMAT_TEXT, limit, out);
		fputc('\n', out);
		g_string_printf(note,
				"Old, New, Change and Chance are %s time; Calls and the columns "
				"after it are new minus old.",
				diff->options.metric->name);
	}
	size_t unjudged = 0;
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs)
		unjudged += pair->old.row && pair->new.row && !pair->is_dropped && !pair->is_judged;
	size_t hidden = diff->pairs->len - qp_table_length(table);
	if (hidden)
		g_string_append_printf(
			note, " Hidden as noise, within %s%g%% or %s: %zu; --all shows them.",
			diff->options.metric->least_calls ? "chance, " : "",
			diff->options.noise_percent,
			qp_duration_format(diff->options.min_change_ns).text, hidden);
	if (unjudged)
		g_string_append_printf(note, " Not judged, with fewer than %u calls: %zu.",
				       diff->options.metric->least_calls, unjudged);
	if (diff->moved_ns)
		g_string_append_printf(
			note,
			" Functions that only one recording dropped are not compared, and move up "
			"to "
			"%s into their callers' Self; record both with the same --keep.",
			qp_duration_format(diff->moved_ns).text);
	qp_print_paragraph(out, note->str);
	g_autofree char *caution = describe_misleading_sum(diff);
	qp_print_next_paragraph(out, caution);
}

static json_t *json_side(const struct qp_diff_pair *pair, const struct qp_diff_side *side)
{
	if (!side->row)
		return json_null();
	json_t *object = qp_json_call_sums(pair->name, &side->sums);
	json_object_set_new(object, "file", qp_json_text(side->row->function->file));
	json_object_set_new(object, "copies", qp_json_count(side->copies));
	json_object_set_new(object, "mean_ns", qp_json_count(qp_durations_mean(&side->durations)));
	json_object_set_new(object, "p50_ns",
			    qp_json_count(qp_durations_percentile(&side->durations, 50)));
	json_object_set_new(object, "p99_ns",
			    qp_json_count(qp_durations_percentile(&side->durations, 99)));
	return object;
}

static json_t *json_growth(const struct qp_times *old, const struct qp_times *new)
{
	json_t *object = json_pack("{sI}", "wall_ns", (json_int_t)wall_growth(old, new));
	for (int state = 0; state < QP_STATE_COUNT; state++)
		json_object_set_new(object, qp_state_key(state),
				    json_integer(growth(old->ns[state], new->ns[state])));
	return object;
}

static json_t *json_pair(const struct qp_diff *diff, const struct qp_diff_pair *pair)
{
	const struct qp_function *function = function_of(pair);
	const struct qp_call_sums *old = &pair->old.sums;
	const struct qp_call_sums *new = &pair->new.sums;
	double percent;
	bool has_percent = qp_diff_percent(diff, pair, &percent);
	json_t *object = json_pack(
		"{so so so ss sb sb so}", "name", qp_json_text(pair->name), "module",
		qp_json_text(function->module ? function->module->path : NULL), "file",
		qp_json_text(function->file), "status", status_of(pair), "noise", pair->is_noise,
		"fails", pair->fails, "percent", has_percent ? json_real(percent) : json_null());
	const struct qp_row *row = pair->new.row ? pair->new.row : pair->old.row;
	json_object_set_new(object, "short_name", qp_json_text(row->short_name));
	json_object_set_new(object, "chance_ns",
			    pair->is_judged ? qp_json_count(pair->chance_ns) : json_null());
	json_object_set_new(object, "calls", json_integer(growth(old->calls, new->calls)));
	json_object_set_new(object, "total", json_growth(&old->total, &new->total));
	json_object_set_new(object, "self", json_growth(&old->self, &new->self));
	json_object_set_new(object, "migrations",
			    json_integer(growth(old->migrations, new->migrations)));
	json_object_set_new(object, "old", json_side(pair, &pair->old));
	json_object_set_new(object, "new", json_side(pair, &pair->new));
	return object;
}

static json_t *json_trace(const struct qp_profile *profile)
{
	g_autoptr(GPtrArray) warnings = qp_profile_warnings(profile);
	return json_pack("{so ss so so}", "length_ns",
			 qp_json_count(profile->end_ns - profile->begin_ns), "scheduler",
			 qp_scheduler_name(profile->scheduler), "lost_events",
			 qp_json_count(profile->lost_events), "warnings", qp_json_texts(warnings));
}

static void print_json(const struct qp_diff *diff, FILE *out)
{
	const struct qp_diff_options *options = &diff->options;
	struct qp_json_writer json = qp_json_begin(out);
	qp_json_write(&json, "old", json_trace(diff->old));
	qp_json_write(&json, "new", json_trace(diff->new));
	qp_json_begin_list(&json, "baselines");
	for (unsigned i = 0; i < diff->baseline_count; i++)
		qp_json_write_element(&json, json_trace(diff->baselines[i].profile));
	qp_json_write(&json, "metric", json_string(options->metric->name));
	qp_json_write(&json, "noise_percent", json_real(options->noise_percent));
	qp_json_write(&json, "min_change_ns", qp_json_count(options->min_change_ns));
	qp_json_write(&json, "fail_above",
		      options->has_gate ? json_real(options->fail_above_percent) : json_null());
	qp_json_begin_list(&json, "functions");
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs)
		qp_json_write_element(&json, json_pair(diff, pair));
	qp_json_end(&json);
}

void qp_diff_print(const struct qp_diff *diff, enum qp_format format, bool shows_noise,
		   size_t limit, FILE *out)
{
	if (format == QP_FORMAT_JSON) {
		print_json(diff, out);
		return;
	}
	g_autoptr(qp_table) table = qp_table_create(columns);
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs)
		if (shows_noise || !pair->is_noise || format == QP_FORMAT_CSV)
			add_row(table, diff, pair);
	if (format == QP_FORMAT_TEXT)
		print_text(diff, table, limit, out);
	else
		qp_table_print(table, format, limit, out);
}

#define MAX_NAMED_FAILURES 20

bool qp_diff_check_gate(const struct qp_diff *diff, GError **error)
{
	const struct qp_diff_metric *metric = diff->options.metric;
	if (!diff->options.has_gate)
		return true;
	if (!qp_diff_check_comparable(diff, error))
		return false;
	unsigned count = 0;
	QP_FOR_EACH(const struct qp_diff_pair, pair, diff->pairs)
		if (pair->fails && ++count <= MAX_NAMED_FAILURES)
			qp_inform("%s: %s time grew from %s to %s", pair->label, metric->name,
				  qp_duration_format(qp_diff_measure(metric, &pair->old)).text,
				  qp_duration_format(qp_diff_measure(metric, &pair->new)).text);
	return !count || qp_fail(error, "%u %s slower by more than %g%%", count,
				 count == 1 ? "function is" : "functions are",
				 diff->options.fail_above_percent);
}
