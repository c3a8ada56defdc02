/*
 * How a process comes to write to a QPROF_FILE: it joins those that write it now, or goes on where
 * an earlier process of its run left off, or keeps the earlier run as PATH.old and begins anew.
 * A file that is no recording is never overwritten.
 */
#pragma once
/* Returns 0, -EAGAIN if another process is in the way, or another error. It never waits. */
int qp_join(void);
/* The line on standard error for such an error. */
void qp_join_say_failure(int error);

/* For a program that was paused throughout. Writes a file that says so, unless one exists. */
void qp_join_never_started(void);
