#include "analyzer/live/snapshot.h"

#include "analyzer/output/json.h"

#define TEXT_BLOCK_SIZE 4096

struct qp_snapshot *qp_snapshot_create(void)
{
	struct qp_snapshot *snapshot = g_atomic_rc_box_new(struct qp_snapshot);
	*snapshot = (struct qp_snapshot){
		.sessions = g_array_new(FALSE, TRUE, sizeof(struct qp_session_row)),
		.functions = g_array_new(FALSE, TRUE, sizeof(struct qp_live_function)),
		.threads = g_array_new(FALSE, TRUE, sizeof(struct qp_live_thread)),
		.warnings = g_ptr_array_new_with_free_func(g_free),
		.texts = g_string_chunk_new(TEXT_BLOCK_SIZE),
	};
	return snapshot;
}

struct qp_snapshot *qp_snapshot_ref(struct qp_snapshot *snapshot)
{
	return g_atomic_rc_box_acquire(snapshot);
}

static void clear(gpointer data)
{
	struct qp_snapshot *snapshot = data;
	g_array_unref(snapshot->sessions);
	g_array_unref(snapshot->functions);
	g_array_unref(snapshot->threads);
	g_ptr_array_unref(snapshot->warnings);
	g_string_chunk_free(snapshot->texts);
}

void qp_snapshot_unref(struct qp_snapshot *snapshot)
{
	if (snapshot)
		g_atomic_rc_box_release_full(snapshot, clear);
}

const char *qp_snapshot_keep(struct qp_snapshot *snapshot, const char *text)
{
	return text ? g_string_chunk_insert_const(snapshot->texts, text) : NULL;
}

bool qp_snapshot_is_final(const struct qp_snapshot *snapshot)
{
	for (guint i = 0; i < snapshot->sessions->len; i++)
		if (!g_array_index(snapshot->sessions, struct qp_session_row, i).ended)
			return false;
	return snapshot->sessions->len;
}

static json_t *figures_to_json(const struct qp_live_figures *figures, bool of_thread)
{
	return json_pack("{so so so so}", "calls", qp_json_count(figures->calls), "total",
			 qp_json_times(&figures->total), of_thread ? "switches" : "self",
			 of_thread ? qp_json_count(figures->switches)
				   : qp_json_times(&figures->self),
			 "migrations", qp_json_count(figures->migrations));
}

static json_t *with_figures(json_t *object, const struct qp_live_figures *sum,
			    const struct qp_live_figures *rate, bool of_thread)
{
	json_object_update_new(object, figures_to_json(sum, of_thread));
	json_object_set_new(object, "per_second", figures_to_json(rate, of_thread));
	return object;
}

static json_t *function_to_json(const void *element)
{
	const struct qp_live_function *function = element;
	json_t *object = json_pack(
		"{so so so so sb}", "name", qp_json_text(function->name), "module",
		qp_json_text(function->module), "open", qp_json_count(function->open), "max_ns",
		qp_json_count(function->max_ns), "estimated", function->estimated);
	json_object_set_new(object, "short_name", qp_json_text(function->short_name));
	return with_figures(object, &function->sum, &function->rate, false);
}

static json_t *thread_to_json(const void *element)
{
	const struct qp_live_thread *thread = element;
	json_t *object =
		json_pack("{so si si so ss so sb}", "host", qp_json_text(thread->host), "pid",
			  thread->pid, "tid", thread->tid, "name", qp_json_text(thread->name),
			  "state", qp_state_name(thread->state), "function",
			  qp_json_text(thread->function), "ended", thread->ended);
	json_object_set_new(object, "short_function", qp_json_text(thread->short_function));
	return with_figures(object, &thread->sum, &thread->rate, true);
}

static json_t *session_to_json(const void *element)
{
	const struct qp_session_row *session = element;
	return json_pack("{so so so ss so so so so sb}", "host", qp_json_text(session->host),
			 "name", qp_json_text(session->name), "command",
			 qp_json_text(session->command), "scheduler",
			 qp_scheduler_name(session->scheduler), "lost_events",
			 qp_json_count(session->lost_events), "begin_ns",
			 qp_json_count(session->begin_ns), "end_ns", qp_json_count(session->end_ns),
			 "behind_ns", qp_json_count(session->behind_ns), "ended", session->ended);
}

static json_t *list_to_json(GArray *array, json_t *(*convert)(const void *element))
{
	json_t *list = json_array();
	for (size_t i = 0; i < array->len; i++)
		json_array_append_new(list,
				      convert(array->data + i * g_array_get_element_size(array)));
	return list;
}

json_t *qp_snapshot_to_json(const struct qp_snapshot *snapshot)
{
	return json_pack("{si so so so so}", "schema", QP_JSON_SCHEMA, "sessions",
			 list_to_json(snapshot->sessions, session_to_json), "functions",
			 list_to_json(snapshot->functions, function_to_json), "threads",
			 list_to_json(snapshot->threads, thread_to_json), "warnings",
			 qp_json_texts(snapshot->warnings));
}
