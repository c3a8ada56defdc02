#include "analyzer/live/session.h"

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/input/traces/traces.h"
#include "analyzer/output/remarks.h"
#include "common/duration.h"
#include "common/loops.h"

static void prepare(void *data, struct qp_model *model)
{
	struct qp_live_session *session = data;
	g_ptr_array_add(session->tallies, qp_rates_create(model));
}

static struct qp_live_session *create(const char *host, const char *name, char **spans)
{
	struct qp_live_session *session = g_new(struct qp_live_session, 1);
	*session = (struct qp_live_session){
		.host = g_strdup(host),
		.name = g_strdup(name),
		.spans = g_strdupv(spans),
		.tallies = g_ptr_array_new_with_free_func((GDestroyNotify)qp_rates_destroy),
		.advanced_us = g_get_monotonic_time(),
		.least_delay_ns = INT64_MAX,
		.ended_us = g_get_monotonic_time(),
	};
	session->input = qp_input_create(&(struct qp_selection){ .spans = session->spans }, prepare,
					 session);
	return session;
}

struct qp_live_session *qp_live_session_load(const char *folder, char **spans, GError **error)
{
	struct qp_live_session *session = create(NULL, NULL, spans);
	struct qp_traces_request request = { .paths = (const char *[]){ folder, NULL } };
	if (qp_traces_read(&request, session->input, error))
		session->host =
			g_strdup(qp_model_facts(qp_input_models(session->input)->pdata[0])->host);
	else
		g_clear_pointer(&session, qp_live_session_close);
	return session;
}

struct qp_live_session *qp_live_session_open(const bt_component_class_source *class,
					     const char *relay, const char *host, const char *name,
					     char **spans)
{
	struct qp_live_session *session = create(host, name, spans);
	g_autofree char *url = g_strdup_printf("%s/host/%s/%s", relay, host, name);
	g_autoptr(GError) error = NULL;
	session->source = qp_trace_source_open_live(class, url, &error);
	if (error)
		session->failure = g_strdup(error->message);
	return session;
}

static void end(struct qp_live_session *session)
{
	qp_input_finish(session->input);
	g_clear_pointer(&session->source, qp_trace_source_close);
	session->ended_us = g_get_monotonic_time();
}

void qp_live_session_close(struct qp_live_session *session)
{
	if (session->source)
		end(session);
	qp_input_destroy(session->input);
	g_ptr_array_unref(session->tallies);
	g_strfreev(session->spans);
	g_free(session->failure);
	g_free(session->name);
	g_free(session->host);
	g_free(session);
}

bool qp_live_session_read(struct qp_live_session *session, int64_t limit_us)
{
	for (int64_t until_us = g_get_monotonic_time() + limit_us; session->source;) {
		bt_message_iterator_next_status status =
			qp_input_pull(session->input, session->source->iterators->pdata[0]);
		if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN)
			break;
		if (status < 0)
			session->failure = qp_bt_take_error();
		if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
			end(session);
		else if (g_get_monotonic_time() > until_us)
			return true;
	}
	return false;
}

static void measure_progress(struct qp_live_session *session, struct qp_session_row *row)
{
	int64_t now_us = g_get_monotonic_time();
	if (row->end_ns > session->end_ns)
		session->advanced_us = now_us;
	session->end_ns = row->end_ns;
	row->advanced_us = session->advanced_us;
	if (!row->end_ns || row->ended)
		return;
	int64_t delay_ns = now_us * (int64_t)QP_US - (int64_t)MIN(row->end_ns, INT64_MAX);
	session->least_delay_ns = MIN(session->least_delay_ns, delay_ns);
	row->behind_ns = (uint64_t)delay_ns - (uint64_t)session->least_delay_ns;
}

static void add_session(struct qp_live_session *session, const struct qp_rates_target *target)
{
	struct qp_snapshot *snapshot = target->snapshot;
	struct qp_session_row row = {
		.host = qp_snapshot_keep(snapshot, session->host),
		.name = qp_snapshot_keep(snapshot, session->name),
		.ended = !session->source,
	};
	QP_FOR_EACH(struct qp_model, model, qp_input_models(session->input)) {
		const struct qp_facts *facts = qp_model_facts(model);
		row.command = row.command ? row.command : facts->command;
		row.scheduler = MAX(row.scheduler, facts->scheduler);
		row.lost_events += facts->lost_events;
		row.begin_ns = row.begin_ns ? row.begin_ns : facts->begin_ns;
		row.end_ns = MAX(row.end_ns, MAX(facts->end_ns, facts->begin_ns));
	}
	measure_progress(session, &row);
	g_array_append_val(snapshot->sessions, row);

	QP_FOR_EACH(struct qp_rates, rates, session->tallies)
		qp_rates_add(rates, target);
	/* The events may yet come, so it is only a warning. */
	g_autoptr(GError) wrong = NULL;
	if (row.end_ns && !qp_input_check_spans(session->input, &wrong))
		g_ptr_array_add(snapshot->warnings,
				g_strdelimit(g_strdup(wrong->message), "\n", ' '));
	if (session->failure)
		g_ptr_array_add(snapshot->warnings,
				g_strdup_printf("The session %s of %s broke off: %s.",
						session->name, session->host, session->failure));
}

struct qp_snapshot *qp_sessions_snapshot(const GPtrArray *sessions,
					 struct qp_symbolizer *symbolizer)
{
	g_autoptr(GPtrArray) models = g_ptr_array_new();
	QP_FOR_EACH(const struct qp_live_session, session, sessions)
		g_ptr_array_extend(models, (GPtrArray *)qp_input_models(session->input), NULL,
				   NULL);
	g_autoptr(qp_profile) profile = qp_profile_create(models, symbolizer);
	g_autoptr(GHashTable) rows = g_hash_table_new(qp_function_hash, qp_function_equal);
	struct qp_rates_target target = { qp_snapshot_create(), profile, rows };
	QP_FOR_EACH(struct qp_live_session, session, sessions)
		add_session(session, &target);
	g_ptr_array_extend_and_steal(target.snapshot->warnings, qp_profile_warnings(profile));
	return target.snapshot;
}
