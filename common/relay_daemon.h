/* A private lttng-relayd on loopback. It and its scratch folder go when this process does. */
#pragma once
#include "common/error.h"

struct qp_relay_daemon {
	char *url, *live_url; /* for a recording and for a viewer */
	char *scratch;        /* the caller may put files here */
	char *folder;         /* where the traces go */
	GPid guard;           /* private, as is the rest */
	int lifeline;
};

/* With no `folder`, the traces go into the scratch folder. Stop it even on failure. */
bool qp_relay_daemon_start(struct qp_relay_daemon *daemon, const char *folder, GError **error);
/* Waits until it has gone. Accepts all zeroes. */
void qp_relay_daemon_stop(struct qp_relay_daemon *daemon);
