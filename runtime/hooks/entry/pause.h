/* The program's own pauses: by qprof_stop() and qprof_start(), or by a signal. */
#pragma once

#include <stdbool.h>

/* Overrides what a recorder last chose. */
void qp_pause_set(bool paused);
/* For QPROF_SIG_STOP_PROFILING and QPROF_SIG_CONT_PROFILING. Does nothing for 0. */
void qp_pause_handle_signal(int number);
