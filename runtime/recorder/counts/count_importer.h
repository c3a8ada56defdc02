/* Brings what a process under QCONN_PROFILER has counted since its start into the trace. */
#pragma once
#include "runtime/recorder/source.h"

/*
 * NULL if the process keeps no counts. Call it before the hooks are attached. With `follows`, it
 * goes on to add the calls that the hooks do not record, such as those of -pg.
 */
struct qp_source *qp_counts_source_create(pid_t pid, bool follows);
