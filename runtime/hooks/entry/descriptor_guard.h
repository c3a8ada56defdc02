/*
 * A per-event recording preloads LTTng-UST's guard of its descriptors into every process. The guard
 * takes a lock in each close(), which only LTTng-UST itself frees after a fork. So a process
 * passes by the guard for as long as it has no LTTng-UST, and with that nothing to guard.
 */
#pragma once

/* At start-up and as a library is loaded. */
void qp_descriptor_guard_update(void);
