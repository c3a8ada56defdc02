/* The folder of a recording. Nothing but an earlier recording is ever moved or removed. */
#pragma once
#include "common/error.h"

struct qp_output;

/* Makes the folder and locks it. An earlier recording there becomes PATH.old. */
struct qp_output *qp_output_create(const char *path, GError **error);
/* Without a commit, it puts back what was there. Accepts NULL. */
void qp_output_destroy(struct qp_output *output);
typedef struct qp_output qp_output;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_output, qp_output_destroy)

/* The recording has started: the one that was PATH.old before can go. */
void qp_output_commit(struct qp_output *output);
/* Absolute. */
const char *qp_output_path(const struct qp_output *output);

/* The subfolder for what a relay daemon receives. */
#define QP_OUTPUT_RELAYED "targets"

/* Says where the trace is, and the command that reads it. */
void qp_output_tell_next_step(const char *folder);
