/* The folder of a recording. Nothing but an earlier recording is ever moved or removed. */
#pragma once
#include "common/error.h"

struct qp_trace_folder;

/* Makes the folder and locks it. An earlier recording there becomes PATH.old. */
struct qp_trace_folder *qp_trace_folder_create(const char *path, GError **error);
/* Without a commit, it puts back what was there. Accepts NULL. */
void qp_trace_folder_destroy(struct qp_trace_folder *output);
typedef struct qp_trace_folder qp_trace_folder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_trace_folder, qp_trace_folder_destroy)

/* The recording has started: the one that was PATH.old before can go. */
void qp_trace_folder_commit(struct qp_trace_folder *output);
/* Absolute. */
const char *qp_trace_folder_path(const struct qp_trace_folder *output);

/* The subfolder for what a relay daemon receives. Others than it and LTTng's are not ours. */
#define QP_TRACE_FOLDER_RELAYED "targets"

/* Says where the trace is, and the command that reads it. */
void qp_trace_folder_tell_next_step(const char *folder);
