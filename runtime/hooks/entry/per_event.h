/*
 * Brings LTTng-UST into the program, for per-event recording. It allocates, takes the loader's lock
 * and needs much stack as it loads, and again in each new thread, so none of that is left to a
 * hook.
 */
#pragma once

#include <stdbool.h>

#define QP_LTTNG_SONAME "liblttng-ust.so.1"

/*
 * At start-up and as a library is loaded, but never from a hook. If the recording is per event and
 * a loaded binary calls the hooks, this sets qp_process.provider or says why it cannot.
 */
void qp_per_event_start(void);
/* At the start of a thread, before any of the program's code. */
void qp_per_event_prepare_thread(void);
/* Whether a thread that is about to be created is one in which LTTng-UST awaits a daemon. */
bool qp_per_event_is_listener(void *(*function)(void *argument));
/* Such a thread starts here, so that it can be found again. */
void *qp_per_event_run_listener(void *argument);
bool qp_per_event_is_in_listener(void);
/*
 * Keeps LTTng-UST from the system calls that it makes at a fork and at the exit. If the filter is
 * for all threads, its listeners end, since it would kill the program for their next answer.
 */
void qp_per_event_before_sandbox(bool covers_all_threads);
/* From a destructor that precedes LTTng-UST's, which could hang the child of a raw fork. */
void qp_per_event_before_exit(void);
