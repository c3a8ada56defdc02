/* Every call and mark, in the order in which they began. */
#include "analyzer/model/observer.h"
#include "analyzer/output/labels.h"
#include "analyzer/output/tags.h"
#include "analyzer/output/view.h"
#include "common/containers.h"
#include "common/numbers.h"

#define MAX_CALLS 500000

struct listed_call {
	const struct qp_thread *thread;
	struct qp_function *function;
	const struct qp_stack *backtrace; /* its callers, if it has more than the open calls */
	uint64_t begin_ns;
	struct qp_times total;
	uint32_t depth;
	bool complete;
	struct qp_tags *tags;
	bool is_mark;
};

struct listing {
	struct qp_model *model;
	GArray *calls;
	uint64_t full_at_ns; /* calls that begin later are left out; 0 while there is room */
};

static const struct qp_column columns[] = {
	{ "begin_ns", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ NULL, "At (ms)", QP_COLUMN_ID, QP_ALWAYS },
	{ "pid", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "tid", "TID", QP_COLUMN_ID, QP_ALWAYS },
	{ "depth", NULL, QP_COLUMN_ID, QP_ALWAYS },
	{ "name", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "complete", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ "wall_ns", "Wall", QP_COLUMN_DURATION, QP_ALWAYS },
	QP_STATE_COLUMNS,
	{ "backtrace", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "tags", NULL, QP_COLUMN_TEXT, QP_ALWAYS },
	{ "mark", NULL, QP_COLUMN_COUNT, QP_ALWAYS },
	{ NULL, "Function", QP_COLUMN_TEXT, QP_ALWAYS },
	{ 0 },
};

static bool has_room(struct listing *listing, uint64_t begin_ns, uint64_t end_ns)
{
	if (listing->calls->len == MAX_CALLS && !listing->full_at_ns) {
		listing->full_at_ns = end_ns;
		qp_model_note(listing->model,
			      "The list ends after about %d calls; see the rest with --begin.",
			      MAX_CALLS);
	}
	return !listing->full_at_ns || begin_ns <= listing->full_at_ns;
}

static void on_mark(void *data, const struct qp_mark *mark)
{
	struct listing *listing = data;
	if (mark->is_counter || !has_room(listing, mark->time_ns, mark->time_ns))
		return;
	struct listed_call listed = { .thread = mark->thread,
				      .function = mark->label,
				      .begin_ns = mark->time_ns,
				      .depth = mark->depth,
				      .tags = qp_tags_copy(mark->tags),
				      .is_mark = true };
	g_array_append_val(listing->calls, listed);
}

static void on_call(void *data, const struct qp_call *call)
{
	struct listing *listing = data;
	if (call->estimated || !has_room(listing, call->begin_ns, call->end_ns))
		return;
	struct listed_call listed = { call->thread,
				      call->function,
				      call->stack->depth > call->depth + 1 ? call->stack->caller
									   : NULL,
				      call->begin_ns,
				      call->total,
				      call->depth,
				      call->complete,
				      qp_tags_copy(call->tags),
				      .is_mark = false };
	g_array_append_val(listing->calls, listed);
}

static void *observe(struct qp_model *model)
{
	static const struct qp_observer observer = { .wants_stacks = true,
						     .on_call = on_call,
						     .on_mark = on_mark };
	struct listing *listing = g_new(struct listing, 1);
	*listing =
		(struct listing){ model, g_array_new(FALSE, FALSE, sizeof(struct listed_call)), 0 };
	qp_model_observe(model, &observer, listing);
	return listing;
}

static void destroy(void *state)
{
	struct listing *listing = state;
	QP_FOR_EACH_VALUE(struct listed_call, call, listing->calls)
		g_free(call->tags);
	g_array_unref(listing->calls);
	g_free(listing);
}

static int compare_calls(gconstpointer left, gconstpointer right)
{
	const struct listed_call *a = *(const struct listed_call *const *)left;
	const struct listed_call *b = *(const struct listed_call *const *)right;
	if (a->begin_ns != b->begin_ns)
		return a->begin_ns < b->begin_ns ? -1 : 1;
	return qp_smaller_first(a->depth, b->depth);
}

static json_t *call_to_json(struct qp_symbolizer *symbolizer, const struct listed_call *call)
{
	const char *name = qp_symbolizer_name(symbolizer, call->function);
	json_t *object =
		json_pack("{so si si so so}", "name", qp_json_text(name), "pid", call->thread->pid,
			  "tid", call->thread->tid, "begin_ns", qp_json_count(call->begin_ns),
			  "depth", qp_json_count(call->depth));
	if (!call->is_mark) {
		json_object_set_new(object, "complete", json_boolean(call->complete));
		qp_json_add_times(object, &call->total);
	}
	if (call->tags)
		json_object_set_new(object, "tags", qp_tags_json(call->tags));
	if (call->backtrace)
		json_object_set_new(object, "backtrace",
				    qp_json_stack(symbolizer, call->backtrace));
	return object;
}

static char *describe(struct qp_symbolizer *symbolizer, const struct listed_call *call,
		      const char *tags)
{
	GString *text = g_string_new(NULL);
	if (*tags)
		g_string_append_printf(text, " [%s]", tags);
	if (call->is_mark)
		g_string_append(text, " (mark)");
	else if (!call->complete)
		g_string_append(text, " (incomplete)");
	for (const struct qp_stack *caller = call->backtrace; caller; caller = caller->caller)
		g_string_append_printf(text, " < %s",
				       qp_symbolizer_label(symbolizer, caller->function));
	return g_string_free(text, FALSE);
}

static void add_row(struct qp_table *table, const struct qp_profile *profile,
		    const struct listed_call *call)
{
	const char *name = qp_symbolizer_name(profile->symbolizer, call->function);
	g_autofree char *backtrace = qp_stack_text(profile->symbolizer, call->backtrace);
	g_autofree char *at =
		g_strdup_printf("%.3f", (double)(call->begin_ns - profile->first_ns) / 1e6);
	g_autofree char *tags = qp_tags_text(call->tags);
	g_autofree char *details = describe(profile->symbolizer, call, tags);
	g_autofree char *indented =
		qp_indent(qp_symbolizer_label(profile->symbolizer, call->function), call->depth);
	qp_table_add_row(table, call);
	qp_table_add_number(table, (int64_t)call->begin_ns);
	qp_table_add_text(table, at);
	qp_table_add_number(table, call->thread->pid);
	qp_table_add_number(table, call->thread->tid);
	qp_table_add_number(table, call->depth);
	qp_table_add_text(table, name);
	qp_table_add_number(table, call->complete);
	qp_table_add_number(table, (int64_t)qp_times_wall(&call->total));
	qp_table_add_states(table, &call->total);
	qp_table_add_text(table, backtrace);
	qp_table_add_text(table, tags);
	qp_table_add_number(table, call->is_mark);
	qp_table_add_name(table, indented, details);
}

static void write_list(const struct qp_output *output, const char *key, const GPtrArray *calls,
		       bool of_marks)
{
	qp_json_begin_list(output->json, key);
	QP_FOR_EACH(const struct listed_call, call, calls)
		if (call->is_mark == of_marks)
			qp_json_write_element(output->json,
					      call_to_json(output->profile->symbolizer, call));
}

static void print(const struct qp_output *output, const GPtrArray *states)
{
	g_autoptr(GPtrArray) calls = g_ptr_array_new();
	QP_FOR_EACH(const struct listing, listing, states)
		QP_FOR_EACH_VALUE(struct listed_call, call, listing->calls)
			g_ptr_array_add(calls, call);
	g_ptr_array_sort(calls, compare_calls);

	if (output->json) {
		write_list(output, "trace", calls, false);
		write_list(output, "marks", calls, true);
		return;
	}
	bool is_cut = output->format == QP_FORMAT_TEXT && output->limit;
	size_t shown = is_cut ? MIN(output->limit, calls->len) : calls->len;
	g_autoptr(qp_table) table = qp_table_create(columns);
	for (size_t i = 0; i < shown; i++) {
		add_row(table, output->profile, calls->pdata[i]);
		qp_table_drain(table, output->format, output->file);
	}
	qp_table_print(table, output->format, 0, output->file);
	qp_print_rows_left_out(output->file, calls->len - shown);
}

static bool check(const struct qp_output *output, GError **error)
{
	QP_FOR_EACH(struct qp_model, model, output->profile->models)
		if (qp_model_facts(model)->has_user_marks)
			return true;
	QP_FOR_EACH(const struct qp_row, row, output->profile->rows)
		if (!qp_figures_are_estimated(row->figures))
			return true;
	return qp_view_needs_functions(output, error) &&
	       qp_fail(error, "samples show no single calls: use --tree, or record with --probe");
}

static const struct qp_view trace_view = {
	.name = "trace",
	.help = "Each call and mark, in order and indented, with its times",
	.observe = observe,
	.destroy = destroy,
	.check = check,
	.print = print,
};
QP_VIEW(trace_view);
