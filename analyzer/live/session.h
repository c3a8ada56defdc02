/* One live session of a relay, read through source.ctf.lttng-live in a graph of its own. */
#pragma once
#include "analyzer/input/input.h"
#include "analyzer/input/traces/source.h"
#include "analyzer/live/rates.h"

struct qp_live_session {
	char *host, *name;
	char **spans;
	struct qp_input *input;
	struct qp_trace_source *source; /* NULL once it has ended */
	GPtrArray *tallies;             /* one for each of the input's models */
	char *failure;                  /* why it broke off, or NULL */
	uint64_t end_ns;
	int64_t advanced_us;
	int64_t least_delay_ns; /* between two clocks, so only its changes mean anything */
	int64_t ended_us;
};

/* One that cannot be opened is born ended, with its failure. */
struct qp_live_session *qp_live_session_open(const bt_component_class_source *class,
					     const char *relay, const char *host, const char *name,
					     char **spans);
/* One that has ended, from the trace that the relay stored of it. */
struct qp_live_session *qp_live_session_load(const char *folder, char **spans, GError **error);
void qp_live_session_close(struct qp_live_session *session);

/* Reads what has arrived, for this long at most. Returns whether more is waiting. */
bool qp_live_session_read(struct qp_live_session *session, int64_t limit_us);

/* Of an array of sessions. Rates span the last QP_RATES_READINGS snapshots. */
struct qp_snapshot *qp_sessions_snapshot(const GPtrArray *sessions,
					 struct qp_symbolizer *symbolizer);
