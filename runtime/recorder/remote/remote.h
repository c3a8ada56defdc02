/* --target: runs qprof-record on another machine, through the user's own ssh. */
#pragma once
#include "runtime/recorder/control_channel.h"

/* Both return the exit status. */
int qp_remote_record(const struct qp_options *options, struct qp_control_channel *control);
/* For a command that only prints. */
int qp_remote_query(const char *target, const char *const *arguments);
