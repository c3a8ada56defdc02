/* Follows the live sessions of an lttng-relayd, on a thread of its own. Any thread may call it. */
#pragma once
#include "analyzer/live/snapshot.h"
#include "common/error.h"

struct qp_follower;

struct qp_follower_request {
	/* net://RELAY[:LIVE_PORT], for all sessions, then optionally /host/HOST[/SESSION]. */
	const char *url;
	const char *sysroot, *symbols; /* as for the symbolizer; may be NULL */
	char **spans;                  /* as for a selection */
};

/* Fails if the relay cannot be reached. Sessions that begin later are followed too. */
struct qp_follower *qp_follower_start(const struct qp_follower_request *request, GError **error);
void qp_follower_destroy(struct qp_follower *follower); /* accepts NULL */
typedef struct qp_follower qp_follower;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_follower, qp_follower_destroy)

/* The latest figures, which are renewed five times a second. The caller unrefs them. */
struct qp_snapshot *qp_follower_snapshot(struct qp_follower *follower);
