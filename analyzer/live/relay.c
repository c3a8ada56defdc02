#include "analyzer/live/relay.h"

#include "analyzer/input/traces/babeltrace.h"
#include "analyzer/live/session.h"
#include "common/loops.h"

#define DEFAULT_LIVE_PORT "5344"
/* Past this many, the oldest are forgotten. */
#define MAX_ENDED_SESSIONS 32
#define REOPEN_US (2 * G_TIME_SPAN_SECOND)

struct qp_relay {
	const bt_component_class_source *class;
	char *address;        /* net://RELAY:PORT */
	char *host, *session; /* patterns */
	char **spans;
	GPtrArray *sessions;
	GPtrArray *warnings; /* of the last discovery */
};

static char *part_or(const GMatchInfo *match, const char *name, const char *otherwise)
{
	g_autofree char *part = g_match_info_fetch_named(match, name);
	return g_strdup(part && *part ? part : otherwise);
}

struct qp_relay *qp_relay_create(const char *url, char **spans, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new("^net4?://(?<relay>[\\w.-]+)(:(?<port>\\d{1,5}))?"
					     "(/host/(?<host>[^/]+)(/(?<session>[^/]+))?)?/?\\z",
					     G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	bool matches = g_regex_match(form, url, 0, &match);
	g_autofree char *port = matches ? part_or(match, "port", DEFAULT_LIVE_PORT) : NULL;
	if (!matches || !g_ascii_string_to_unsigned(port, 10, 1, UINT16_MAX, NULL, NULL)) {
		qp_fail_usage(error,
			      "'%s' is not a live URL. Write net://RELAY[:LIVE_PORT][/host/HOST"
			      "[/SESSION]], with a name or an IPv4 address. The live port is "
			      "lttng-relayd's third, " DEFAULT_LIVE_PORT " by default.",
			      url);
		return NULL;
	}
	const bt_component_class_source *class = qp_bt_find_ctf_source("lttng-live", error);
	if (!class)
		return NULL;
	g_autofree char *name = part_or(match, "relay", NULL);
	struct qp_relay *relay = g_new(struct qp_relay, 1);
	*relay = (struct qp_relay){
		.class = class,
		.address = g_strdup_printf("net://%s:%s", name, port),
		.host = part_or(match, "host", "*"),
		.session = part_or(match, "session", "*"),
		.spans = g_strdupv(spans),
		.sessions = g_ptr_array_new_with_free_func((GDestroyNotify)qp_live_session_close),
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};
	return relay;
}

void qp_relay_destroy(struct qp_relay *relay)
{
	if (!relay)
		return;
	g_ptr_array_unref(relay->warnings);
	g_ptr_array_unref(relay->sessions);
	g_strfreev(relay->spans);
	g_free(relay->session);
	g_free(relay->host);
	g_free(relay->address);
	g_free(relay);
}

static uint64_t count_of(const bt_value *map, const char *key)
{
	const bt_value *value = qp_bt_entry(map, key);
	return value && bt_value_is_unsigned_integer(value) ? bt_value_integer_unsigned_get(value)
							    : 0;
}

/* A name that is still listed some time after its end is a new session, or worth another try. */
static bool is_followed(const struct qp_relay *relay, const char *host, const char *name)
{
	QP_FOR_EACH(const struct qp_live_session, session, relay->sessions)
		if (g_str_equal(session->host, host) && g_str_equal(session->name, name) &&
		    (session->source || g_get_monotonic_time() < session->ended_us + REOPEN_US))
			return true;
	return false;
}

static void consider(struct qp_relay *relay, const bt_value *entry)
{
	const char *host = qp_bt_text(entry, "target-hostname");
	const char *name = qp_bt_text(entry, "session-name");
	if (!g_pattern_match_simple(relay->host, host) ||
	    !g_pattern_match_simple(relay->session, name) || is_followed(relay, host, name))
		return;
	const char *obstacle = NULL;
	if (!count_of(entry, "timer-us"))
		obstacle =
			"is not live: make it with 'lttng create --live', or 'qprof record --url'";
	else if (count_of(entry, "client-count"))
		obstacle = "has a viewer already, and LTTng allows one. Waiting for it to leave";
	if (obstacle)
		g_ptr_array_add(relay->warnings,
				g_strdup_printf("The session %s of %s %s.", name, host, obstacle));
	else
		g_ptr_array_add(relay->sessions, qp_live_session_open(relay->class, relay->address,
								      host, name, relay->spans));
}

static void forget_old_sessions(GPtrArray *sessions)
{
	unsigned ended = 0;
	for (guint i = sessions->len; i--;)
		if (!((struct qp_live_session *)sessions->pdata[i])->source &&
		    ++ended > MAX_ENDED_SESSIONS)
			g_ptr_array_remove_index(sessions, i);
}

bool qp_relay_discover(struct qp_relay *relay, GError **error)
{
	bt_value *parameters = bt_value_map_create();
	bt_value_map_insert_string_entry(parameters, "url", relay->address);
	const bt_value *entries = qp_bt_query(relay->class, "sessions", parameters);
	g_ptr_array_set_size(relay->warnings, 0);
	if (!entries) {
		g_ptr_array_add(
			relay->warnings,
			g_strdup_printf("The relay at %s is gone. Waiting for it to return.",
					relay->address));
		return qp_fail(error,
			       "no lttng-relayd answers at %s. Start it, or correct the URL. It "
			       "takes viewers from other machines only with "
			       "--live-port=tcp://0.0.0.0:" DEFAULT_LIVE_PORT,
			       relay->address);
	}
	for (uint64_t i = 0; i < bt_value_array_get_length(entries); i++)
		consider(relay, bt_value_array_borrow_element_by_index_const(entries, i));
	bt_value_put_ref(entries);
	forget_old_sessions(relay->sessions);
	return true;
}

bool qp_relay_has_sessions(const struct qp_relay *relay)
{
	return relay->sessions->len;
}

bool qp_relay_read(struct qp_relay *relay, int64_t limit_us)
{
	bool has_more = false;
	QP_FOR_EACH(struct qp_live_session, session, relay->sessions)
		has_more |= qp_live_session_read(session, limit_us / relay->sessions->len);
	return has_more;
}

struct qp_snapshot *qp_relay_snapshot(struct qp_relay *relay, struct qp_symbolizer *symbolizer)
{
	struct qp_snapshot *snapshot = qp_sessions_snapshot(relay->sessions, symbolizer);
	QP_FOR_EACH(const char, warning, relay->warnings)
		g_ptr_array_insert(snapshot->warnings, 0, g_strdup(warning));
	return snapshot;
}
