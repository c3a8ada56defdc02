/*
 * Brings LTTng-UST into the program, for per-event recording. It allocates, takes the loader's lock
 * and needs much stack as it loads, and again in each new thread, so none of that is left to a
 * hook.
 */
#pragma once
#include <stdbool.h>

/* Finds the provider, while a relative path still means what it meant to the loader. */
void qp_per_event_locate(void);
/* Whether it was located, is not loaded yet, and a loaded binary calls the hooks. */
bool qp_per_event_is_needed(void);
/* At start-up, or as a library is loaded. Sets qp_process.provider, or says why it cannot. */
void qp_per_event_start(void);

/* At the start of a thread, before any of the program's code. */
void qp_per_event_prepare_thread(void);
