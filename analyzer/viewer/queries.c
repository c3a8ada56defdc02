#include "analyzer/viewer/queries.h"

#include <stdatomic.h>

#include "analyzer/output/diff_print.h"
#include "analyzer/output/remarks.h"
#include "analyzer/output/report.h"
#include "analyzer/output/why.h"
#include "analyzer/query/call_set.h"
#include "analyzer/query/diff.h"
#include "analyzer/query/late.h"
#include "analyzer/query/migrations.h"
#include "analyzer/viewer/answers/answers.h"
#include "analyzer/viewer/reader_lock.h"
#include "common/containers.h"

#define MAX_RUNNING 8
#define MAX_LISTED_ROWS 2000

static atomic_int running;

bool qp_queries_are_busy(void)
{
	return running > 0;
}

/* A query that is being answered. */
struct task {
	const struct qp_query *query;
	const struct qp_store *store;
	struct qp_selection selection;
	const char *subject; /* a function, a view or a trace, if the question names one */
	uint64_t at_ns, slower_than_ns, period_ns, deadline_ns;
	bool with_tree;
	struct qp_mark_list *events;
};

static char *run(char *(*answer)(const struct task *task, GError **error), struct task task,
		 GError **error)
{
	const struct qp_query *query = task.query;
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(query->tid));
	g_array_append_val(tids, query->tid);
	task.store = query->index->outline;
	task.selection = qp_store_select(
		task.store, (struct qp_interval){ query->begin_ns,
						  query->end_ns ? query->end_ns : UINT64_MAX });
	if (query->tid)
		task.selection.tids = tids;

	char *text = NULL;
	if (++running > MAX_RUNNING) {
		qp_fail(error, "too many questions at once: wait for the answers");
	} else if (qp_store_check_current(task.store, error)) {
		QP_HOLD_READER_LOCK();
		text = answer(&task, error);
	}
	running--;
	return text;
}

static void prepare_to_share(void *data, struct qp_model *model)
{
	const struct qp_pass *wanted = data;
	qp_reader_lock_share_while_reading(NULL, model);
	if (wanted->prepare)
		wanted->prepare(wanted->data, model);
}

static bool read_selection(const struct task *task, struct qp_pass wanted, struct qp_pass *pass,
			   GError **error)
{
	*pass = (struct qp_pass){ .prepare = prepare_to_share, .data = &wanted };
	bool read = qp_store_read_again(task->store, &task->selection, pass, error);
	pass->data = NULL;
	return read;
}

static char *answer_tables(const struct task *task, GError **error)
{
	g_autoptr(qp_tree_sums) tree = task->with_tree ? qp_tree_sums_create() : NULL;
	struct qp_pass wanted = { tree ? qp_tree_sums_prepare : NULL, .data = tree };
	g_auto(qp_pass) pass = { 0 };
	return read_selection(task, wanted, &pass, error) ? qp_answer_tables(pass.profile, tree)
							  : NULL;
}

char *qp_query_tables(const struct qp_query *query, bool with_tree, GError **error)
{
	return run(answer_tables, (struct task){ query, .with_tree = with_tree }, error);
}

static char *answer_migrations(const struct task *task, GError **error)
{
	g_autoptr(GPtrArray) hosts = qp_migrations_create();
	g_auto(qp_pass) pass = { 0 };
	if (!read_selection(task, (struct qp_pass){ qp_migrations_prepare, .data = hosts }, &pass,
			    error) ||
	    !qp_migrations_finish(hosts, error))
		return NULL;
	return qp_answer_migrations(task->query->index, pass.profile, hosts);
}

char *qp_query_migrations(const struct qp_query *query, GError **error)
{
	return run(answer_migrations, (struct task){ .query = query }, error);
}

/* A script's numbers would round an id of 64 bits. */
static void make_number_text(json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	if (json_is_integer(value))
		json_object_set_new(
			object, key,
			json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
}

static void make_tags_text(json_t *tags)
{
	const char *name;
	json_t *value;
	json_object_foreach(tags, name, value) make_number_text(tags, name);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own output
static void make_times_relative(json_t *value, const struct qp_index *index)
{
	static const char *const times[] = { "begin_ns",     "end_ns",  "time_ns", "due_ns",
					     "max_begin_ns", "next_ns", NULL };
	size_t place;
	const char *key;
	json_t *member;
	json_array_foreach(value, place, member) make_times_relative(member, index);
	json_array_foreach(json_object_get(value, "common_tags"), place, member)
		make_number_text(member, "value");
	json_object_foreach(value, key, member)
	{
		if (json_is_integer(member) && g_strv_contains(times, key))
			json_integer_set(member, (json_int_t)qp_index_relative(
							 index, json_integer_value(member)));
		if (g_str_equal(key, "tags"))
			make_tags_text(member);
		else
			make_times_relative(member, index);
	}
}

/* For the names in stacks, some of which have no row from which the page could take theirs. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as our own output
static void find_short_names(json_t *value, struct qp_symbolizer *symbolizer, json_t *found)
{
	size_t place;
	const char *key;
	json_t *member;
	json_array_foreach(json_object_get(value, "stack"), place, member)
	{
		const char *name = json_string_value(member);
		if (!name || json_object_get(found, name))
			continue;
		g_autofree char *short_name = qp_symbolizer_shorten(symbolizer, name);
		json_object_set_new(found, name, qp_json_text(short_name));
	}
	json_array_foreach(value, place, member) find_short_names(member, symbolizer, found);
	json_object_foreach(value, key, member) find_short_names(member, symbolizer, found);
}

/* Takes an answer in the commands' form, or NULL. */
static char *text_for_page(const struct task *task, json_t *answer)
{
	if (!answer)
		return NULL;
	make_times_relative(answer, task->query->index);
	json_t *short_names = json_object();
	find_short_names(answer, task->store->profile->symbolizer, short_names);
	json_object_set_new(answer, "short_names", short_names);
	return qp_answer_text(answer);
}

static bool has_other_callers(const struct qp_query *query)
{
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, query->index->threads)
		if (query->tid && group->thread->has_calls && group->thread->tid != query->tid)
			return true;
	return false;
}

static char *answer_why(const struct task *task, GError **error)
{
	const struct qp_query *query = task->query;
	g_autoptr(qp_store) part = NULL;
	struct qp_call_choice choice = { .host = query->host,
					 .tid = query->caller_tid,
					 .length_ns = query->length_ns };
	choice.row = qp_profile_find(task->store->profile, task->subject, error);
	if (!choice.row)
		return NULL;
	if (task->at_ns)
		choice.at = (struct qp_bound){ QP_BOUND_ABSOLUTE, task->at_ns };
	/* The store counts the calls of all threads together, and over all of its time. */
	if (query->begin_ns || query->end_ns || has_other_callers(query)) {
		part = qp_store_read_part(task->store, &task->selection, QP_OUTLINE_PLAN, error);
		choice.row = part ? qp_profile_find(part->profile, task->subject, error) : NULL;
	}
	g_auto(qp_why) why = { 0 };
	if (!choice.row || !qp_why_ask(part ? part : task->store, &choice, &why, error))
		return NULL;
	return text_for_page(task, qp_why_json(&why));
}

char *qp_query_why(const struct qp_query *query, const char *function, uint64_t at_ns,
		   GError **error)
{
	return run(answer_why, (struct task){ query, .subject = function, .at_ns = at_ns }, error);
}

static struct qp_call_choice choice_at(const struct task *task)
{
	return (struct qp_call_choice){ .at = { QP_BOUND_ABSOLUTE, task->at_ns },
					.host = task->query->host,
					.tid = task->query->caller_tid };
}

static char *answer_why_wait(const struct task *task, GError **error)
{
	struct qp_call_choice choice = choice_at(task);
	g_auto(qp_why) why = { 0 };
	return qp_why_ask_wait(task->store, &choice, &why, error)
		       ? text_for_page(task, qp_why_json(&why))
		       : NULL;
}

char *qp_query_why_wait(const struct qp_query *query, uint64_t at_ns, GError **error)
{
	return run(answer_why_wait, (struct task){ query, .at_ns = at_ns }, error);
}

/* For a range or a thread it sets `*part`, of which the periods then are. */
static bool measure_periods(const struct task *task, struct qp_store **part,
			    struct qp_periods *periods, GError **error)
{
	const struct qp_query *query = task->query;
	const struct qp_store *store = task->store;
	if (query->begin_ns || query->end_ns || query->tid)
		store = *part = qp_store_read_part(store, &task->selection, QP_OUTLINE_PLAN, error);
	struct qp_periods_question question = {
		store ? qp_profile_find(store->profile, task->subject, error) : NULL,
		task->period_ns, task->deadline_ns
	};
	return question.row && qp_periods_ask(store, &question, periods, error);
}

static char *answer_periods(const struct task *task, GError **error)
{
	g_autoptr(qp_store) part = NULL;
	g_auto(qp_periods) periods = { 0 };
	return measure_periods(task, &part, &periods, error)
		       ? text_for_page(task, qp_answer_periods(&periods))
		       : NULL;
}

char *qp_query_periods(const struct qp_query *query, const char *function, uint64_t period_ns,
		       uint64_t deadline_ns, GError **error)
{
	return run(answer_periods,
		   (struct task){ query, .subject = function, .period_ns = period_ns,
				  .deadline_ns = deadline_ns },
		   error);
}

static char *answer_why_late(const struct task *task, GError **error)
{
	struct qp_call_choice choice = choice_at(task);
	g_autoptr(qp_store) part = NULL;
	g_auto(qp_periods) periods = { 0 };
	g_auto(qp_why) why = { 0 };
	if (!measure_periods(task, &part, &periods, error) ||
	    !qp_why_ask_late(part ? part : task->store, &periods, &choice, &why, error))
		return NULL;
	return text_for_page(task, qp_why_json(&why));
}

char *qp_query_why_late(const struct qp_query *query, const char *function, uint64_t at_ns,
			uint64_t period_ns, GError **error)
{
	return run(
		answer_why_late,
		(struct task){ query, .subject = function, .at_ns = at_ns, .period_ns = period_ns },
		error);
}

static char *answer_tail(const struct task *task, GError **error)
{
	struct qp_store_plan plan = qp_plan_with_log_of(QP_LOG_PLAN, task->subject);
	plan.prepare = qp_reader_lock_share_while_reading;
	g_autoptr(qp_store) part = qp_store_read_part(task->store, &task->selection, plan, error);
	const struct qp_row *row =
		part ? qp_profile_find(part->profile, task->subject, error) : NULL;
	return row ? text_for_page(task, qp_answer_tail(part, row, task->slower_than_ns, error))
		   : NULL;
}

char *qp_query_tail(const struct qp_query *query, const char *function, uint64_t slower_than_ns,
		    GError **error)
{
	return run(answer_tail,
		   (struct task){ query, .subject = function, .slower_than_ns = slower_than_ns },
		   error);
}

static char *answer_events(const struct task *task, GError **error)
{
	struct qp_pass wanted = { qp_mark_list_prepare, .data = task->events };
	g_auto(qp_pass) pass = { 0 };
	if (task->query->end_ns && !read_selection(task, wanted, &pass, error))
		return NULL;
	return text_for_page(task, qp_answer_events(task->events));
}

char *qp_query_events(const struct qp_query *query, uint64_t thread, uint64_t name, GError **error)
{
	struct qp_window window = { .begin_ns = query->begin_ns,
				    .end_ns = query->end_ns ? query->end_ns : UINT64_MAX };
	g_autoptr(qp_mark_list) list =
		qp_mark_list_create(query->index, thread, name, &window, error);
	if (!list)
		return NULL;
	struct qp_interval range = qp_mark_list_range(list);
	struct qp_query narrowed = { query->index, .begin_ns = range.begin_ns,
				     .end_ns = range.end_ns };
	return run(answer_events, (struct task){ &narrowed, .events = list }, error);
}

static bool has_marks(const struct qp_index *index)
{
	QP_FOR_EACH_VALUE(const struct qp_index_group, group, index->threads)
		if (qp_group_lane(group->lanes, QP_LANE_MARKS))
			return true;
	return false;
}

static char *answer_first_events(const struct task *task, GError **error)
{
	g_autoptr(qp_first_events) events = qp_first_events_create();
	struct qp_pass wanted = { qp_first_events_prepare, .data = events };
	g_auto(qp_pass) pass = { 0 };
	if (has_marks(task->query->index) && !read_selection(task, wanted, &pass, error))
		return NULL;
	return text_for_page(task, qp_answer_first_events(events));
}

char *qp_query_first_events(const struct qp_query *query, GError **error)
{
	return run(answer_first_events, (struct task){ .query = query }, error);
}

static char *answer_findings(const struct task *task, GError **error G_GNUC_UNUSED)
{
	return text_for_page(task, qp_answer_findings(task->store));
}

char *qp_query_findings(const struct qp_query *query, GError **error)
{
	return run(answer_findings, (struct task){ .query = query }, error);
}

static const struct qp_view *view_named(const char *name)
{
	g_autoptr(GPtrArray) views = qp_views();
	QP_FOR_EACH(const struct qp_view, view, views)
		if (g_str_equal(view->name, name))
			return view;
	return NULL;
}

static char *report_on(const struct task *task, const char *view, GError **error)
{
	struct qp_report_options options = { view_named(view), task->subject,
					     .format = QP_FORMAT_JSON };
	g_autoptr(qp_report) report = qp_report_create(&options, error);
	g_auto(qp_pass) pass = { 0 };
	if (!report || !read_selection(task, (struct qp_pass){ qp_report_prepare, .data = report },
				       &pass, error))
		return NULL;
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool printed = qp_report_print(report, pass.profile, out, error);
	fclose(out);
	return printed ? g_steal_pointer(&text) : NULL;
}

static char *answer_list(const struct task *task, GError **error)
{
	const struct qp_query *query = task->query;
	const struct qp_store *store = task->store;
	g_autoptr(qp_store) part = NULL;
	struct qp_store_plan plan = { .prepare = qp_reader_lock_share_while_reading };
	if (query->begin_ns || query->end_ns || query->tid) {
		part = qp_store_read_part(store, &task->selection, plan, error);
		store = part;
	}
	if (!store)
		return NULL;
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool listed = qp_report_list(view_named(task->subject), store, MAX_LISTED_ROWS, out, error);
	fclose(out);
	json_t *answer = listed ? json_loads(text, 0, NULL) : NULL;
	if (listed && !answer)
		qp_fail(error, "there is no memory for the %s: choose a range", task->subject);
	return text_for_page(task, answer);
}

char *qp_query_list(const struct qp_query *query, const char *view, GError **error)
{
	return run(answer_list, (struct task){ query, .subject = view }, error);
}

static char *answer_source(const struct task *task, GError **error)
{
	const struct qp_row *row = qp_profile_find(task->store->profile, task->subject, error);
	return row ? text_for_page(task, qp_answer_source(task->store, &task->selection,
							  row->function, error))
		   : NULL;
}

char *qp_query_source(const struct qp_query *query, const char *function, GError **error)
{
	return run(answer_source, (struct task){ query, .subject = function }, error);
}

static char *answer_lines(const struct task *task, GError **error)
{
	return report_on(task, "annotate", error);
}

char *qp_query_lines(const struct qp_query *query, const char *function, GError **error)
{
	return run(answer_lines, (struct task){ query, .subject = function }, error);
}

static bool read_whole(const struct qp_store *store, const char *path, struct qp_pass *pass,
		       GError **error)
{
	struct qp_reader reader = store->reader;
	reader.paths = (char *[]){ (char *)path, NULL };
	reader.selection = (struct qp_selection){ .spans = reader.selection.spans };
	pass->prepare = qp_reader_lock_share_while_reading;
	return qp_reader_read(&reader, pass, error) &&
	       (pass->profile->rows->len ||
		qp_fail(error, "%s: %s", path, qp_profile_why_no_functions(pass->profile)));
}

static char *answer_diff(const struct task *task, GError **error)
{
	char **paths = task->store->reader.paths;
	if (paths[1]) {
		qp_fail(error, "only one trace can be compared: view the folder that holds these");
		return NULL;
	}
	g_auto(qp_pass) old = { 0 };
	g_auto(qp_pass) new = { 0 };
	if (!read_whole(task->store, task->subject, &old, error) ||
	    !read_whole(task->store, paths[0], &new, error))
		return NULL;
	struct qp_diff_options options = { qp_diff_metric_find(NULL, NULL),
					   .noise_percent = QP_DEFAULT_NOISE_PERCENT };
	g_auto(qp_diff) diff = { 0 };
	const struct qp_diff_trace traces[] = { { .profile = old.profile },
						{ .profile = new.profile } };
	qp_diff_init(&diff, traces, G_N_ELEMENTS(traces), &options);
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	qp_diff_print(&diff, QP_FORMAT_JSON, false, 0, out);
	fclose(out);
	return text;
}

char *qp_query_diff(const struct qp_query *query, const char *old_trace, GError **error)
{
	return run(answer_diff, (struct task){ query, .subject = old_trace }, error);
}
