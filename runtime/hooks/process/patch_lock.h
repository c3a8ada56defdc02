/*
 * The process's end of the lock that it shares with a recorder over the code, and of the list of
 * binaries that the recorder may patch. One thread at a time calls these: see names/modules.h.
 */
#pragma once
#include "runtime/hooks/process/process.h"
#include "runtime/hooks/sites/sites.h"

/* Waits for a recorder that is at work, and takes the lock from one that is dead or stopped. */
struct qp_patch_state *qp_patch_lock(void);
/* NULL instead of a wait. */
struct qp_patch_state *qp_patch_try_lock(void);
void qp_patch_unlock(void);

/* With the lock held. False if the list is full. */
bool qp_patch_list(const struct qp_sites *sites, uint64_t key);
/* Before the table is freed. It takes the lock itself, and accepts NULL. */
void qp_patch_unlist(const struct qp_sites *sites);
