/* What qprof top watches: a capture of its own, or a relay that others stream to. */
#pragma once
#include "analyzer/live/capture.h"
#include "analyzer/live/follower.h"

/* Start it with what is wanted, and the rest zero. */
struct qp_watch {
	const char *url;                   /* of a relay; NULL for a capture */
	struct qp_capture_request request; /* with a URL, only what finds names */
	const char *output;                /* where the trace goes at the end, or NULL */
	uint64_t duration_ns;              /* 0: no limit */

	struct qp_snapshot *snapshot;    /* as of the last update */
	struct qp_capture_status status; /* likewise; with a URL, always "recording" */

	struct qp_capture *capture; /* private, as is the rest */
	struct qp_follower *follower;
	int64_t began_us, finished_us;
	bool shows_stored;
};

void qp_watch_clear(struct qp_watch *watch);
typedef struct qp_watch qp_watch;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_watch, qp_watch_clear)

/* Returns once it runs, so ssh can still ask for a password meanwhile. */
bool qp_watch_start(struct qp_watch *watch, GError **error);
void qp_watch_update(struct qp_watch *watch);
/* No more figures will come. A relay may always get a new session, unless the URL names one. */
bool qp_watch_is_over(const struct qp_watch *watch);
/* By a signal, or by the end of --duration. */
bool qp_watch_is_interrupted(const struct qp_watch *watch);
/* Ends the recording and a launched program, and saves to `output`. */
bool qp_watch_finish(struct qp_watch *watch, GError **error);

/* One line on what is watched and how it goes. The caller frees it. */
char *qp_watch_heading(const struct qp_watch *watch);
/* Sentences. The caller unrefs them. */
GPtrArray *qp_watch_warnings(const struct qp_watch *watch);
