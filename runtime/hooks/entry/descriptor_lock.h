/*
 * LTTng-UST's helper for descriptors takes a lock in each close(), and leaves forks to others. It
 * is preloaded into every process of a per-event recording, also those that never load LTTng-UST.
 */
#pragma once

/* At start-up. If the helper is loaded, no child of fork() then finds that lock held. */
void qp_descriptor_lock_follow_forks(void);
