/* A whole recording on this machine, from the checks to the last message. */
#pragma once
#include "runtime/recorder/control_channel.h"

/* For `record`, `named` is empty and `attached` is 0. Returns the exit status. */
int qp_recording_run(const struct qp_options *options, struct qp_control_channel *control,
		     const GArray *named, pid_t attached);
