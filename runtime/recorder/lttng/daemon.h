/* Joins the running LTTng session daemon, or starts one and stops it again. */
#pragma once
#include "common/error.h"
#include "runtime/recorder/lttng/plan.h"

struct qp_daemon {
	pid_t child; /* and its process group; 0 if we joined */
	bool is_private;
	bool has_one_buffer; /* for each user-space channel, not one for each CPU */
	char *scratch;       /* a temporary folder; a private daemon's LTTNG_HOME */
	int lock;
};

/*
 * Points liblttng-ctl at a daemon, which may change this process's environment and mount
 * namespace. Other recordings cannot stop it before qp_daemon_unlock(). Close it even on failure.
 */
bool qp_daemon_open(struct qp_daemon *daemon, const struct qp_lttng_plan *plan, GError **error);
void qp_daemon_close(struct qp_daemon *daemon);

/* Our session now exists, which keeps the daemon alive. */
void qp_daemon_unlock(struct qp_daemon *daemon);
/* The LTTNG_HOME through which programs find it. */
const char *qp_daemon_home(const struct qp_daemon *daemon);
/* The caller frees the path. */
char *qp_daemon_find_program(GError **error);
