/*
 * How the process starts and forks. All that takes long, or needs libc or the loader, is done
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

/* For the library's constructor, which knows that libc is ready even if `environ` is NULL. */
void qp_process_start_late(void);
/* False too for a process that must stay idle. */
bool qp_process_has_started(void);
/* From now on the hooks do nothing, and no recorder can wake them. */
void qp_process_stay_idle(void);
/* Whether it was forked, and has not called exec since. */
bool qp_process_is_fork(void);
/* At start-up and as a library is loaded: a process with nothing to record says nothing. */
void qp_process_warn_if_left_out(void);
