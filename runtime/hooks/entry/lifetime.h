/*
 * How the process starts, forks and ends. All that takes long, or needs libc or the loader, is done
 * at start-up, so that a hook finds it done even if a recorder attaches days later.
 */
#pragma once
#include "runtime/hooks/process/process.h"

/* Sets the process up if it is not. False if that cannot be done, or is under way. */
bool qp_process_start(void);

/* Whether events are of any interest. Each way into the library asks this first. */
static inline bool qp_process_is_active(void)
{
	return (qp_gate_page.gate || qp_process_start()) && qp_process_gate();
}

/* False in the child of a vfork(), which shares this memory and must not speak for its parent. */
bool qp_process_is_own(void);
void qp_process_set_state(enum qp_process_state state);
/* Writes all that the recording has yet to hear from this thread, and of the process. */
void qp_process_flush(void);
/* From now on the hooks do nothing, and no recorder can wake them. */
void qp_process_stay_idle(void);
/* For exit(), or for an _exit() that is a process's ordinary end. */
void qp_process_end(int status);
/* Whether it was forked, and has not called exec since. */
bool qp_process_is_fork(void);
/* The last step before an exit or an exec: moves what the process recorded into its QPROF_FILE. */
void qp_process_leave_file(void);
