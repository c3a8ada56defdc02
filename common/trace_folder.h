/*
 * The folder that a recording is written to. Nothing but an earlier recording is ever removed, and
 * never for one that holds less.
 */
#pragma once
#include "common/error.h"

/* What a recording holds, in order of worth. */
enum qp_trace_content {
	QP_HOLDS_NOTHING,
	QP_HOLDS_THREADS, /* their scheduling, and no function */
	QP_HOLDS_FUNCTIONS,
};

/* "nothing", "threads" or "functions". Any other name, or NULL, stands for the last. */
const char *qp_trace_content_name(enum qp_trace_content content);
enum qp_trace_content qp_trace_content_parse(const char *name);

struct qp_trace_folder;

/* Makes the folder and locks it. An earlier recording there becomes PATH.old. */
struct qp_trace_folder *qp_trace_folder_create(const char *path, GError **error);
/* Without a commit, it puts back what was there. Accepts NULL. */
void qp_trace_folder_destroy(struct qp_trace_folder *output);
typedef struct qp_trace_folder qp_trace_folder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_trace_folder, qp_trace_folder_destroy)

/* Whether one could be made there now. It leaves the earlier recordings as they are. */
bool qp_trace_folder_check(const char *path, GError **error);

/* The recording is worth keeping, so the one that it displaces can go. May be repeated. */
void qp_trace_folder_commit(struct qp_trace_folder *output);
/* Commits a recording that has ended, but fails if it holds nothing and the earlier one did. */
bool qp_trace_folder_finish(struct qp_trace_folder *output, enum qp_trace_content content,
			    GError **error);
/* Absolute. */
const char *qp_trace_folder_path(const struct qp_trace_folder *output);

/* Says where the trace is, and the command that reads it. */
void qp_trace_folder_print_next_step(const char *folder);
