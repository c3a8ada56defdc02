/* A whole recording on this machine, from the checks to the last message. */
#pragma once
#include "runtime/recorder/control_channel.h"

/* `attached` is 0 for `record`. Returns the exit status. */
int qp_recording_run(const struct qp_options *options, struct qp_control_channel *control,
		     pid_t attached);
