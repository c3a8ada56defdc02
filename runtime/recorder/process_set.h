/* The processes that `attach` means: those named, their descendants, and a cgroup's. */
#pragma once
#include "runtime/recorder/options.h"

/* These give arrays of pid_t, parents first and without qprof's own, which the caller frees. */
GArray *qp_list_live_children(const GArray *parents);
/* With the cgroups below it. NULL if there is no such cgroup. */
GArray *qp_list_cgroup(const char *path, GError **error);
/* All that the options mean at this moment, the named ones first. */
GArray *qp_process_set_list(const struct qp_options *options, const GArray *named);

bool qp_pids_hold(const GArray *pids, pid_t pid);
