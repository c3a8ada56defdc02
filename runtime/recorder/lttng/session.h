/* A recording's LTTng session, through liblttng-ctl. */
#pragma once
#include "runtime/recorder/lttng/channel.h"
#include "runtime/recorder/lttng/daemon.h"

struct qp_session {
	const struct qp_lttng_plan *plan;
	const struct qp_daemon *daemon;
	struct qp_channel *batches, *events, *kernel; /* the last two may be NULL */
	GError *kernel_error;                         /* why `kernel` is, though it was planned */
	bool exists, overwrites, started;
	bool needs_restart; /* only the batches are on, until qp_session_begin() */
};

/* Creates or borrows the session, and starts it. Close it even on failure. */
bool qp_session_open(struct qp_session *session, const struct qp_lttng_plan *plan,
		     const struct qp_daemon *daemon, GError **error);
void qp_session_close(struct qp_session *session);
/* Call it once the recorder has loaded its providers, and before anything is recorded. */
bool qp_session_begin(struct qp_session *session, GError **error);

/* False once the daemon has died, or someone has destroyed the session. */
bool qp_session_is_alive(const struct qp_session *session);
bool qp_session_save_snapshot(const struct qp_session *session, GError **error);
/* Stops our own session and waits until all of it is written. Counts what found no room. */
bool qp_session_flush(struct qp_session *session, uint64_t *discarded, GError **error);
