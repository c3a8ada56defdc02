/*
 * Patches one process's sites from outside, through /proc/PID/mem, so that none of its threads
 * spends time on it. runtime/hooks/patch_state.h says who patches when. The process says where its
 * sites are, and so can make this write only to memory that is its own.
 */
#pragma once
#include "runtime/recorder/collector/naming.h"

struct qp_patcher;

/* Borrows both. */
struct qp_patcher *qp_patcher_create(struct qp_traced_process *process, struct qp_naming *naming);
void qp_patcher_destroy(struct qp_patcher *patcher);

/*
 * Patches in what the patterns choose, and out the rest. It comes before the hooks are told to
 * record, so that they see every call from then on. If no site can go in, that is an error where
 * they are required, and else a warning.
 */
bool qp_patcher_patch_in(struct qp_patcher *patcher, bool is_required, GError **error);
/* After the hooks were told to stop. A process that records by itself keeps its sites. */
void qp_patcher_patch_out(struct qp_patcher *patcher);
/* After the patterns changed. */
void qp_patcher_refresh(struct qp_patcher *patcher);
/* After each drain: does what the process left to it, and what had to wait. */
void qp_patcher_serve(struct qp_patcher *patcher);
