/* An lttng-relayd on this machine's loopback, which takes a target's trace out of the tunnel. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

struct qp_receiver {
	pid_t pid;
	char *url, *scratch;
};

/* Stop it even on failure. */
bool qp_receiver_start(struct qp_receiver *receiver, const char *folder, GError **error);
void qp_receiver_stop(struct qp_receiver *receiver);
