/* A daemon that qprof started in the usual place: recordings share it, and the last stops it. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* The user's LTTNG_HOME, or the folder that LTTng takes without one. */
const char *qp_shared_daemon_home(void);
bool qp_shared_daemon_is_possible(void);

/* No other recording starts or stops it until the descriptor, which may be -1, is closed. */
int qp_shared_daemon_lock(void);
/* Records that this daemon is qprof's to stop. */
void qp_shared_daemon_mark(pid_t daemon);
/* Stops the daemon if it is qprof's and has no session. */
void qp_shared_daemon_leave(void);
