#include "analyzer/live/follower.h"

#include "analyzer/live/rates.h"
#include "analyzer/live/relay.h"

#define SNAPSHOT_PERIOD_US (G_TIME_SPAN_SECOND / QP_RATES_READINGS)
#define READ_PERIOD_US (25 * G_TIME_SPAN_MILLISECOND)
#define DISCOVERY_PERIOD_US (250 * G_TIME_SPAN_MILLISECOND)
/* A viewer gets only what follows its arrival, so at first it looks for a session in each round. */
#define EAGER_US (10 * G_TIME_SPAN_SECOND)
#define CONNECT_LIMIT_US (5 * G_TIME_SPAN_SECOND)
#define STOP_LIMIT_US G_TIME_SPAN_SECOND

/* Counted, since babeltrace2 can block for ever on a dead link, and the thread is then left. */
struct qp_follower {
	struct qp_relay *relay;
	struct qp_symbolizer *symbolizer;
	GThread *thread;

	GMutex lock; /* for the rest */
	GCond changed;
	struct qp_snapshot *snapshot;
	GError *refusal;
	bool has_answer, stopping, stopped;
};

static void clear(gpointer data)
{
	struct qp_follower *follower = data;
	qp_relay_destroy(follower->relay);
	qp_symbolizer_destroy(follower->symbolizer);
	qp_snapshot_unref(follower->snapshot);
	g_clear_error(&follower->refusal);
	g_cond_clear(&follower->changed);
	g_mutex_clear(&follower->lock);
}

static void raise_flag(struct qp_follower *follower, bool *flag)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
	*flag = true;
	g_cond_broadcast(&follower->changed);
}

static bool await_flag(struct qp_follower *follower, const bool *flag, int64_t limit_us)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
	int64_t until_us = g_get_monotonic_time() + limit_us;
	while (!*flag && g_cond_wait_until(&follower->changed, &follower->lock, until_us))
		continue;
	return *flag;
}

static void publish(struct qp_follower *follower)
{
	struct qp_snapshot *snapshot = qp_relay_snapshot(follower->relay, follower->symbolizer);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
	qp_snapshot_unref(follower->snapshot);
	follower->snapshot = snapshot;
}

static void follow(struct qp_follower *follower)
{
	int64_t began_us = g_get_monotonic_time();
	int64_t discovery_us = 0;
	int64_t snapshot_us = began_us;
	bool has_more = false;
	while (!await_flag(follower, &follower->stopping, has_more ? 0 : READ_PERIOD_US)) {
		int64_t now_us = g_get_monotonic_time();
		if (now_us >= discovery_us ||
		    (now_us < began_us + EAGER_US && !qp_relay_has_sessions(follower->relay))) {
			qp_relay_discover(follower->relay, NULL);
			discovery_us = now_us + DISCOVERY_PERIOD_US;
		}
		has_more = qp_relay_read(follower->relay, SNAPSHOT_PERIOD_US / 2);
		if (g_get_monotonic_time() >= snapshot_us) {
			publish(follower);
			snapshot_us = MAX(snapshot_us + SNAPSHOT_PERIOD_US,
					  g_get_monotonic_time() + SNAPSHOT_PERIOD_US / 2);
		}
	}
}

static gpointer run(gpointer data)
{
	struct qp_follower *follower = data;
	bool reached = qp_relay_discover(follower->relay, &follower->refusal);
	raise_flag(follower, &follower->has_answer);
	if (reached)
		follow(follower);
	g_clear_pointer(&follower->relay, qp_relay_destroy);
	raise_flag(follower, &follower->stopped);
	g_atomic_rc_box_release_full(follower, clear);
	return NULL;
}

struct qp_follower *qp_follower_start(const struct qp_follower_request *request, GError **error)
{
	g_autoptr(qp_follower) follower = g_atomic_rc_box_new0(struct qp_follower);
	g_mutex_init(&follower->lock);
	g_cond_init(&follower->changed);
	follower->snapshot = qp_snapshot_create();
	follower->symbolizer = qp_symbolizer_create(request->sysroot, request->symbols, error);
	follower->relay =
		follower->symbolizer ? qp_relay_create(request->url, request->spans, error) : NULL;
	if (!follower->relay)
		return NULL;
	follower->thread = g_thread_new("qprof-follow", run, g_atomic_rc_box_acquire(follower));
	if (!await_flag(follower, &follower->has_answer, CONNECT_LIMIT_US))
		qp_fail(error,
			"%s does not answer. See that it is lttng-relayd's live port, and that no "
			"firewall is in the way.",
			request->url);
	else if (follower->refusal)
		g_propagate_error(error, g_steal_pointer(&follower->refusal));
	else
		return g_steal_pointer(&follower);
	return NULL;
}

void qp_follower_destroy(struct qp_follower *follower)
{
	if (!follower)
		return;
	raise_flag(follower, &follower->stopping);
	if (follower->thread && await_flag(follower, &follower->stopped, STOP_LIMIT_US))
		g_thread_join(follower->thread);
	else if (follower->thread)
		g_thread_unref(follower->thread);
	g_atomic_rc_box_release_full(follower, clear);
}

struct qp_snapshot *qp_follower_snapshot(struct qp_follower *follower)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&follower->lock);
	return qp_snapshot_ref(follower->snapshot);
}
