#include "analyzer/viewer/routes.h"

#include "analyzer/live/processes.h"
#include "analyzer/viewer/answers/answers.h"
#include "analyzer/viewer/assets.h"
#include "analyzer/viewer/home.h"
#include "analyzer/viewer/programs.h"

#define DEFAULT_WIDTH 1000
#define MAX_WIDTH 8192
#define MAX_CHOICES 512

/* A request, and for the routes that are about the trace, its part of it. */
struct visit {
	const struct qp_web_app *site;
	const struct qp_request *request;
	struct qp_query query;
	struct qp_window window;
};

/* Leaves *time_ns alone if the parameter is absent. */
static bool read_time(const struct visit *visit, const char *key, uint64_t *time_ns, GError **error)
{
	uint64_t relative_ns = UINT64_MAX;
	if (!qp_request_number(visit->request, key, &relative_ns, error))
		return false;
	if (relative_ns != UINT64_MAX)
		*time_ns = visit->query.index->first_ns + relative_ns;
	return true;
}

static bool read_selection(struct visit *visit, GError **error)
{
	struct qp_query *query = &visit->query;
	uint64_t tid = 0;
	if (!read_time(visit, "begin", &query->begin_ns, error) ||
	    !read_time(visit, "end", &query->end_ns, error) ||
	    !qp_request_number(visit->request, "tid", &tid, error))
		return false;
	query->host = qp_request_text(visit->request, "host");
	query->tid = (int32_t)MIN(tid, INT32_MAX);
	visit->window.begin_ns = query->begin_ns ? query->begin_ns : query->index->begin_ns;
	visit->window.end_ns = query->end_ns ? query->end_ns : query->index->end_ns;
	return visit->window.begin_ns <= visit->window.end_ns ||
	       qp_fail_usage(error, "'end' must not lie before 'begin'");
}

static const char *required(const struct visit *visit, const char *key, GError **error)
{
	const char *text = qp_request_text(visit->request, key);
	if (text && *text)
		return text;
	qp_fail_usage(error, "the parameter '%s' is missing", key);
	return NULL;
}

static char *get_status(const struct visit *visit, GError **error G_GNUC_UNUSED)
{
	const struct qp_web_app *site = visit->site;
	/* First, so that the phase is never older than a capture that has finished. */
	json_t *capture = qp_capture_controller_status(site->controller, false);
	json_t *status = qp_open_trace_status(site->trace);
	json_object_update_new(status, json_pack("{so sb so so}", "capture", capture, "full_names",
						 site->full_names, "old_trace",
						 qp_json_text(site->old_trace), "target",
						 qp_json_text(site->target)));
	return qp_answer_text(status);
}

static char *get_summary(const struct visit *visit, GError **error G_GNUC_UNUSED)
{
	return g_strdup(visit->query.index->summary);
}

/* NUMBER, or NUMBER:FIRST_ROW:ROWS. */
static bool parse_choice(const char *text, struct qp_lane_choice *choice)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", 3);
	guint *fields[] = { &choice->number, &choice->first_row, &choice->rows };
	guint count = g_strv_length(parts);
	for (guint i = 0; i < MIN(count, G_N_ELEMENTS(fields)); i++) {
		guint64 number = 0;
		if (!g_ascii_string_to_unsigned(parts[i], 10, 0, G_MAXINT, &number, NULL))
			return false;
		*fields[i] = (guint)number;
	}
	return count == 1 || count == G_N_ELEMENTS(fields);
}

static bool add_choices(const struct visit *visit, bool of_cpus, GArray *choices, GError **error)
{
	const char *key = of_cpus ? "cpus" : "threads";
	const char *list = qp_request_text(visit->request, key);
	g_auto(GStrv) texts = g_strsplit(list ? list : "", ",", -1);
	for (char **text = texts; *text; text++) {
		struct qp_lane_choice choice = { of_cpus, .rows = QP_MAX_CALL_ROWS };
		if (!parse_choice(*text, &choice))
			return qp_fail_usage(error, "'%s' lists NUMBER or NUMBER:FIRST_ROW:ROWS",
					     key);
		g_array_append_val(choices, choice);
	}
	return choices->len <= MAX_CHOICES ||
	       qp_fail_usage(error, "ask for at most %d threads and CPUs at once", MAX_CHOICES);
}

static char *get_timeline(const struct visit *visit, GError **error)
{
	g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(struct qp_lane_choice));
	uint64_t width = DEFAULT_WIDTH;
	if (!add_choices(visit, false, choices, error) ||
	    !add_choices(visit, true, choices, error) ||
	    !qp_request_number(visit->request, "width", &width, error))
		return NULL;
	struct qp_picture picture = { visit->window, .choices = choices };
	picture.window.resolution_ns =
		(picture.window.end_ns - picture.window.begin_ns) / CLAMP(width, 1, MAX_WIDTH);
	return qp_answer_timeline(visit->query.index, &picture);
}

static char *get_durations(const struct visit *visit, GError **error)
{
	uint64_t function = 0;
	if (!required(visit, "function", error) ||
	    !qp_request_number(visit->request, "function", &function, error))
		return NULL;
	return qp_answer_durations(visit->query.index, (guint)MIN(function, G_MAXINT),
				   visit->query.tid, &visit->window);
}

static char *get_migrations(const struct visit *visit, GError **error)
{
	return qp_query_migrations(&visit->query, error);
}

static char *get_tables(const struct visit *visit, GError **error)
{
	return qp_query_tables(&visit->query, false, error);
}

static char *get_tree(const struct visit *visit, GError **error)
{
	return qp_query_tables(&visit->query, true, error);
}

static char *get_why(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	uint64_t at_ns = 0;
	uint64_t caller_tid = 0;
	struct qp_query query = visit->query;
	if (!label || !read_time(visit, "at", &at_ns, error) ||
	    !qp_request_number(visit->request, "length", &query.length_ns, error) ||
	    !qp_request_number(visit->request, "caller_tid", &caller_tid, error))
		return NULL;
	if (caller_tid && !at_ns) {
		qp_fail_usage(error, "'caller_tid' needs 'at'");
		return NULL;
	}
	query.caller_tid = (int32_t)MIN(caller_tid, INT32_MAX);
	return qp_query_why(&query, label, at_ns, error);
}

/* Into the query. The call or the wait is the one of that thread at that time. */
static bool read_moment(const struct visit *visit, struct qp_query *query, uint64_t *at_ns,
			GError **error)
{
	uint64_t tid = 0;
	bool read = required(visit, "at", error) && read_time(visit, "at", at_ns, error) &&
		    required(visit, "caller_tid", error) &&
		    qp_request_number(visit->request, "caller_tid", &tid, error);
	query->caller_tid = (int32_t)MIN(tid, INT32_MAX);
	return read;
}

static char *get_why_wait(const struct visit *visit, GError **error)
{
	struct qp_query query = visit->query;
	uint64_t at_ns = 0;
	return read_moment(visit, &query, &at_ns, error) ? qp_query_why_wait(&query, at_ns, error)
							 : NULL;
}

static char *get_why_late(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	struct qp_query query = visit->query;
	uint64_t at_ns = 0;
	uint64_t period_ns = 0;
	if (!label || !read_moment(visit, &query, &at_ns, error) ||
	    !qp_request_number(visit->request, "period", &period_ns, error))
		return NULL;
	return qp_query_why_late(&query, label, at_ns, period_ns, error);
}

static char *get_periods(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	uint64_t period_ns = 0;
	uint64_t deadline_ns = 0;
	if (!label || !qp_request_number(visit->request, "period", &period_ns, error) ||
	    !qp_request_number(visit->request, "deadline", &deadline_ns, error))
		return NULL;
	return qp_query_periods(&visit->query, label, period_ns, deadline_ns, error);
}

static char *get_tail(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	uint64_t slower_than_ns = 0;
	if (!label || !required(visit, "slower_than", error) ||
	    !qp_request_number(visit->request, "slower_than", &slower_than_ns, error))
		return NULL;
	return qp_query_tail(&visit->query, label, slower_than_ns, error);
}

static char *get_waits(const struct visit *visit, GError **error)
{
	return qp_query_list(&visit->query, "waits", error);
}

static char *get_locks(const struct visit *visit, GError **error)
{
	return qp_query_list(&visit->query, "locks", error);
}

static char *get_marks(const struct visit *visit, GError **error G_GNUC_UNUSED)
{
	return qp_answer_marks(visit->query.index, visit->query.tid, &visit->window);
}

static char *get_events(const struct visit *visit, GError **error)
{
	uint64_t thread = 0;
	uint64_t name = 0;
	if (!required(visit, "thread", error) || !required(visit, "name", error) ||
	    !qp_request_number(visit->request, "thread", &thread, error) ||
	    !qp_request_number(visit->request, "name", &name, error))
		return NULL;
	return qp_query_events(&visit->query, thread, name, error);
}

static char *get_findings(const struct visit *visit, GError **error)
{
	return qp_query_findings(&visit->query, error);
}

static char *get_source(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	return label ? qp_query_source(&visit->query, label, error) : NULL;
}

static char *get_lines(const struct visit *visit, GError **error)
{
	const char *label = required(visit, "label", error);
	return label ? qp_query_lines(&visit->query, label, error) : NULL;
}

static char *get_search(const struct visit *visit, GError **error)
{
	const char *text = required(visit, "text", error);
	if (!text)
		return NULL;
	g_autoptr(GPtrArray) rows = qp_profile_search(visit->query.index->store->profile, text);
	json_t *numbers = json_array();
	QP_FOR_EACH(const struct qp_row, row, rows)
		json_array_append_new(numbers, json_integer(row->index));
	return qp_answer_text(json_pack("{so}", "functions", numbers));
}

static char *get_diff(const struct visit *visit, GError **error)
{
	g_autofree char *old_trace = qp_expand_home(required(visit, "old", error));
	return old_trace ? qp_query_diff(&visit->query, old_trace, error) : NULL;
}

static char *post_reopen(const struct visit *visit, GError **error)
{
	g_autoptr(qp_index) index = qp_open_trace_index(visit->site->trace, error);
	if (index)
		qp_open_trace_reopen(visit->site->trace, index);
	return index ? get_status(visit, error) : NULL;
}

/* A POST, as it may run ssh. */
static char *post_processes(const struct visit *visit, GError **error)
{
	const json_t *body = visit->request->body;
	const char *target = json_string_value(json_object_get(body, "target"));
	json_t *list = qp_list_attachable(target && *target ? target : NULL,
					  json_is_true(json_object_get(body, "all")), error);
	return list ? qp_answer_text(json_pack("{so}", "processes", list)) : NULL;
}

static char *get_programs(const struct visit *visit G_GNUC_UNUSED, GError **error)
{
	json_t *programs = qp_programs_load(error);
	return programs ? qp_answer_text(programs) : NULL;
}

static char *post_programs(const struct visit *visit, GError **error)
{
	return qp_programs_change(visit->request->body, error) ? get_programs(visit, error) : NULL;
}

static char *get_capture(const struct visit *visit, GError **error G_GNUC_UNUSED)
{
	return qp_answer_text(json_pack(
		"{so}", "capture", qp_capture_controller_status(visit->site->controller, true)));
}

static char *post_start(const struct visit *visit, GError **error)
{
	bool done =
		qp_capture_controller_start(visit->site->controller, visit->request->body, error);
	return done ? get_capture(visit, error) : NULL;
}

static char *post_command(const struct visit *visit, GError **error)
{
	bool done =
		qp_capture_controller_command(visit->site->controller, visit->request->body, error);
	return done ? get_capture(visit, error) : NULL;
}

static char *post_save(const struct visit *visit, GError **error)
{
	bool done =
		qp_capture_controller_save(visit->site->controller, visit->request->body, error);
	return done ? get_capture(visit, error) : NULL;
}

enum route_kind {
	GET,
	GET_OF_TRACE,
	POST
};

static const struct route {
	const char *path;
	enum route_kind kind;
	char *(*answer)(const struct visit *visit, GError **error);
} routes[] = {
	{ "api/status", GET, get_status },
	{ "api/summary", GET_OF_TRACE, get_summary },
	{ "api/timeline", GET_OF_TRACE, get_timeline },
	{ "api/durations", GET_OF_TRACE, get_durations },
	{ "api/migrations", GET_OF_TRACE, get_migrations },
	{ "api/tables", GET_OF_TRACE, get_tables },
	{ "api/tree", GET_OF_TRACE, get_tree },
	{ "api/why", GET_OF_TRACE, get_why },
	{ "api/why/wait", GET_OF_TRACE, get_why_wait },
	{ "api/why/late", GET_OF_TRACE, get_why_late },
	{ "api/periods", GET_OF_TRACE, get_periods },
	{ "api/tail", GET_OF_TRACE, get_tail },
	{ "api/waits", GET_OF_TRACE, get_waits },
	{ "api/locks", GET_OF_TRACE, get_locks },
	{ "api/marks", GET_OF_TRACE, get_marks },
	{ "api/events", GET_OF_TRACE, get_events },
	{ "api/findings", GET_OF_TRACE, get_findings },
	{ "api/source", GET_OF_TRACE, get_source },
	{ "api/lines", GET_OF_TRACE, get_lines },
	{ "api/search", GET_OF_TRACE, get_search },
	{ "api/diff", GET_OF_TRACE, get_diff },
	{ "api/reopen", POST, post_reopen },
	{ "api/processes", POST, post_processes },
	{ "api/programs", GET, get_programs },
	{ "api/programs", POST, post_programs },
	{ "api/capture", GET, get_capture },
	{ "api/capture/start", POST, post_start },
	{ "api/capture/command", POST, post_command },
	{ "api/capture/save", POST, post_save },
};

static char *follow(const struct route *route, struct visit *visit, GError **error)
{
	if (route->kind != GET_OF_TRACE)
		return route->answer(visit, error);
	g_autoptr(qp_index) index = qp_open_trace_index(visit->site->trace, error);
	visit->query = (struct qp_query){ .index = index };
	return index && read_selection(visit, error) ? route->answer(visit, error) : NULL;
}

char *qp_site_answer(void *site, const struct qp_request *request, GError **error)
{
	for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
		if (g_str_equal(route->path, request->path) &&
		    (route->kind == POST) == request->is_post)
			return follow(route, &(struct visit){ site, .request = request }, error);
	return request->is_post ? NULL : g_strdup(qp_asset_text(request->path));
}
