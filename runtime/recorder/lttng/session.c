#include "runtime/recorder/lttng/session.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "runtime/recorder/clock.h"
#include "runtime/recorder/lttng/channel_config.h"
#include "runtime/recorder/lttng/kernel.h"
#include "runtime/recorder/lttng/lists.h"

#define LIVE_PERIOD_NS (100 * QP_MS)
/* A stock daemon's timer thread sleeps for 200 ms after it has written some metadata. */
#define METADATA_LIMIT_NS (250 * QP_MS)
#define RELAY_CLOSE_LIMIT_MS 3000

static void avoid_small_shm(const struct qp_session *session)
{
	uint64_t needed = qp_channel_config_memory(session, qp_batches_config(session)) +
			  (qp_plan_takes_program_events(session->plan)
				   ? qp_channel_config_memory(session, qp_events_config(session))
				   : 0);
	if (qp_free_bytes("/dev/shm") / 2 < needed &&
	    qp_free_bytes(session->daemon->scratch) > qp_free_bytes("/dev/shm"))
		lttng_set_session_shm_path(session->plan->session, session->daemon->scratch);
}

static struct lttng_session_descriptor *describe(const struct qp_lttng_plan *plan)
{
	const char *name = plan->session;
	if (plan->flight_recorder && plan->url)
		return lttng_session_descriptor_snapshot_network_create(name, plan->url, NULL);
	if (plan->flight_recorder)
		return lttng_session_descriptor_snapshot_local_create(name, plan->folder);
	if (plan->url)
		return lttng_session_descriptor_live_network_create(name, plan->url, NULL,
								    LIVE_PERIOD_NS / QP_US);
	return lttng_session_descriptor_local_create(name, plan->folder);
}

static bool create(struct qp_session *session, GError **error)
{
	struct lttng_session_descriptor *descriptor = describe(session->plan);
#ifdef QP_LTTNG_HAS_TRACE_FORMATS
	/* The default, CTF 2, would need babeltrace2 2.1 on whichever machine reads the trace. */
	lttng_session_descriptor_set_trace_format(descriptor, LTTNG_TRACE_FORMAT_CTF_1_8);
#endif
	int code = descriptor ? (int)lttng_create_session_ext(descriptor) : LTTNG_ERR_INVALID;
	lttng_session_descriptor_destroy(descriptor);
	session->exists = code == LTTNG_OK;
	if (!session->exists)
		return qp_lttng_check(-code, "create a session", error);
	session->overwrites = session->plan->flight_recorder;
	avoid_small_shm(session);
	return true;
}

static bool look_up(const char *name, struct lttng_session *found)
{
	struct lttng_session *sessions = NULL;
	int count = lttng_list_sessions(&sessions);
	int i = 0;
	while (i < count && !g_str_equal(sessions[i].name, name))
		i++;
	if (i < count)
		*found = sessions[i];
	qp_lttng_list_free(sessions, count);
	return i < count;
}

static bool borrow(struct qp_session *session, GError **error)
{
	const char *name = session->plan->session;
	struct lttng_session found;
	session->exists = look_up(name, &found);
	if (!session->exists)
		return qp_fail(error,
			       "there is no LTTng session '%s'. Create it first: lttng create %s",
			       name, name);
	session->overwrites = found.snapshot_mode;
	return true;
}

/* Keeps the daemon from even setting up buffers in other people's programs. */
static void track_only_recorder(const struct qp_lttng_plan *plan)
{
	struct lttng_process_attr_tracker_handle *tracker = NULL;
	if (lttng_session_get_tracker_handle(plan->session, LTTNG_DOMAIN_UST,
					     LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID,
					     &tracker) != LTTNG_OK)
		return;
	lttng_process_attr_tracker_handle_set_tracking_policy(tracker,
							      LTTNG_TRACKING_POLICY_INCLUDE_SET);
	lttng_process_attr_virtual_process_id_tracker_handle_add_pid(tracker, plan->recorder);
	lttng_process_attr_tracker_handle_destroy(tracker);
}

/*
 * A trace without its metadata is unreadable, and LTTng writes that only at a stop, or on a timer.
 * LTTng 2.16 refuses the timer, so there the session is stopped once before the recording begins.
 */
static bool set_metadata_timer(const struct qp_lttng_plan *plan)
{
	struct qp_channel_config config = qp_metadata_config();
	struct qp_channel *channel = qp_channel_open(plan, &config, NULL);
	bool is_set = channel != NULL;
	qp_channel_close(channel);
	return is_set;
}

static bool add_batches(struct qp_session *session, GError **error)
{
	const struct qp_lttng_plan *plan = session->plan;
	struct qp_channel_config config = qp_batches_config(session);
	session->batches = qp_channel_open(plan, &config, error);
	if (!session->batches)
		return false;
	session->needs_restart =
		plan->folder && !plan->flight_recorder && !set_metadata_timer(plan);
	bool shared = !session->daemon->is_private;
	if (shared && !plan->borrowed && !qp_plan_takes_program_events(plan))
		track_only_recorder(plan);
	g_autofree char *filter = g_strdup_printf("$ctx.vpid == %d", plan->recorder);
	return qp_channel_enable(session->batches, LTTNG_EVENT_TRACEPOINT, "qprof_*",
				 shared ? filter : NULL, error);
}

static char *filter_for(const GArray *pids)
{
	GString *filter = g_string_new(NULL);
	for (guint i = 0; i < pids->len; i++)
		g_string_append_printf(filter, "%s$ctx.vpid == %d", i ? " || " : "",
				       g_array_index(pids, pid_t, i));
	return g_string_free(filter, FALSE);
}

static bool add_users_events(const struct qp_session *session, GError **error)
{
	const struct qp_lttng_plan *plan = session->plan;
	g_autofree char *filter =
		plan->attached && !plan->system_wide ? filter_for(plan->attached) : NULL;
	qp_channel_add_thread_contexts(session->events);
	for (char **pattern = plan->events; *pattern; pattern++)
		if (!qp_channel_enable_users(session->events, *pattern, filter, error))
			return false;
	return true;
}

static bool add_events(struct qp_session *session, GError **error)
{
	const struct qp_lttng_plan *plan = session->plan;
	struct qp_channel_config config = qp_events_config(session);
	session->events = qp_channel_open(plan, &config, error);
	if (!session->events || (plan->events && !add_users_events(session, error)))
		return false;
	if (!plan->per_event && !plan->system_wide)
		return true;
	g_autofree char *filter = g_strdup_printf("recorder == %d", plan->recorder);
	bool takes_all = session->daemon->is_private || plan->system_wide;
	return qp_channel_enable(session->events, LTTNG_EVENT_TRACEPOINT, "qprof:*",
				 takes_all ? NULL : filter, error);
}

static void add_kernel(struct qp_session *session)
{
	struct qp_channel_config config = qp_kernel_config(session);
	session->kernel = qp_channel_open(session->plan, &config, &session->kernel_error);
	if (session->kernel && !qp_kernel_enable_events(session->kernel, &session->kernel_error))
		g_clear_pointer(&session->kernel, qp_channel_close);
}

static bool start(struct qp_session *session, GError **error)
{
	int result = lttng_start_tracing(session->plan->session);
	/* The threads that exist were listed at the user's start, before our rules were there. */
	if (result == -LTTNG_ERR_TRACE_ALREADY_STARTED && session->kernel)
		lttng_regenerate_statedump(session->plan->session);
	session->started = result == -LTTNG_ERR_TRACE_ALREADY_STARTED ||
			   qp_lttng_check(result, "start the session", error);
	return session->started;
}

bool qp_session_open(struct qp_session *session, const struct qp_lttng_plan *plan,
		     const struct qp_daemon *daemon, GError **error)
{
	*session = (struct qp_session){ .plan = plan, .daemon = daemon };
	if (!(plan->borrowed ? borrow(session, error) : create(session, error)) ||
	    !add_batches(session, error) ||
	    (qp_plan_takes_program_events(plan) && !add_events(session, error)))
		return false;
	if (plan->kernel)
		add_kernel(session);
	if (session->needs_restart) {
		qp_channel_pause(session->events);
		qp_channel_pause(session->kernel);
	}
	return start(session, error);
}

bool qp_session_begin(struct qp_session *session, GError **error)
{
	if (!session->needs_restart)
		return true;
	session->needs_restart = false;
	return qp_lttng_check(lttng_stop_tracing_no_wait(session->plan->session),
			      "write the metadata", error) &&
	       qp_channel_resume(session->events, error) &&
	       qp_channel_resume(session->kernel, error) && start(session, error);
}

bool qp_session_is_alive(const struct qp_session *session)
{
	struct lttng_session found;
	return look_up(session->plan->session, &found);
}

bool qp_session_save_snapshot(const struct qp_session *session, GError **error)
{
	if (session->kernel)
		lttng_regenerate_statedump(session->plan->session);
	return qp_lttng_check(lttng_snapshot_record(session->plan->session, NULL, 0),
			      "save a snapshot", error);
}

static bool has_metadata(const char *folder)
{
	g_autofree char *path = g_strdup_printf("%s/ust/uid/%u/%zu-bit/metadata", folder, getuid(),
						8 * sizeof(long));
	struct stat status;
	return stat(path, &status) != 0 || status.st_size > 0;
}

/* If a stop has metadata left to write, a stock daemon sleeps for 200 ms. Its timer is quicker. */
static void await_metadata(const char *folder)
{
	uint64_t limit = qp_now_ns() + METADATA_LIMIT_NS;
	while (!has_metadata(folder) && qp_now_ns() < limit)
		qp_sleep_ns(QP_MS);
}

bool qp_session_flush(struct qp_session *session, uint64_t *discarded, GError **error)
{
	const char *name = session->plan->session;
	if (!session->started || session->plan->borrowed || session->overwrites)
		return true;
	if (session->plan->folder && !session->daemon->is_private)
		await_metadata(session->plan->folder);
	int result = lttng_stop_tracing_no_wait(name);
	/* lttng_stop_tracing() asks the same, but only five times a second. */
	if (result >= 0 || result == -LTTNG_ERR_TRACE_ALREADY_STOPPED)
		for (uint64_t pause = 200 * QP_US; (result = lttng_data_pending(name)) > 0;
		     pause = MIN(2 * pause, 10 * QP_MS))
			qp_sleep_ns(pause);
	*discarded = qp_channel_discarded(session->batches) +
		     qp_channel_discarded(session->events) + qp_channel_discarded(session->kernel);
	return qp_lttng_check(result, "finish the trace", error);
}

static void destroy(const struct qp_session *session)
{
	const struct qp_lttng_plan *plan = session->plan;
	/* A private daemon is about to be killed, and only a relay must hear of the end first. */
	if (session->daemon->is_private && !plan->url)
		return;
	struct lttng_destruction_handle *handle = NULL;
	if (lttng_destroy_session_ext(plan->session, &handle) == LTTNG_OK && plan->url)
		lttng_destruction_handle_wait_for_completion(handle, RELAY_CLOSE_LIMIT_MS);
	lttng_destruction_handle_destroy(handle);
}

void qp_session_close(struct qp_session *session)
{
	struct qp_channel *channels[] = { session->batches, session->events, session->kernel };
	for (size_t i = 0; i < G_N_ELEMENTS(channels); i++) {
		if (channels[i] && session->plan->borrowed)
			qp_channel_withdraw(channels[i]);
		qp_channel_close(channels[i]);
	}
	if (session->exists && !session->plan->borrowed)
		destroy(session);
	g_clear_error(&session->kernel_error);
}
