/* Starts perf-release, which gives back to the kernel what the recorder held, however it ends. */
#pragma once
#include "common/error.h"

/*
 * Both return a descriptor, or -1. The work begins once it is closed.
 *
 * Closing a tracepoint's last perf event waits some 50 ms for the kernel. So perf-release is given
 * one idle event of each tracepoint, and the recorder's own are never the last.
 */
int qp_release_events_later(const int *events, int count);
/* Writes `commands`, which remove probes, to tracefs's uprobe_events, unless it is sent a byte. */
int qp_release_probes_later(int uprobe_events, char **commands, GError **error);
