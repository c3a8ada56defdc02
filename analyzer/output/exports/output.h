/*
 * Every file that a command or a plugin component writes for the user. It takes the place of an
 * earlier file only once it is whole, and never that of a trace or of a part of one.
 */
#pragma once
#include <stdio.h>

#include "common/error.h"

struct qp_output_file {
	FILE *stream;
	char *path;      /* NULL for a pipe or a device, which is written directly */
	char *temporary; /* NULL while the new file has no name */
};

/* Fails if the path leads to a trace or into one, as qp_output_file_init() then would. */
bool qp_output_file_check(const char *path, GError **error);

/* "-" is the standard output. */
bool qp_output_file_init(struct qp_output_file *file, const char *path, GError **error);
/* Discards what was not committed. Also after a failure. */
void qp_output_file_deinit(struct qp_output_file *file);
bool qp_output_file_commit(struct qp_output_file *file, GError **error);
