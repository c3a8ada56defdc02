/* A file that takes the place of an earlier one only once it is whole. */
#pragma once
#include <stdio.h>

#include "common/error.h"

struct qp_output_file {
	FILE *stream;
	char *path;      /* NULL for a pipe or a device, which is written directly */
	char *temporary; /* NULL while the new file has no name */
};

/* "-" is the standard output. */
bool qp_output_file_init(struct qp_output_file *file, const char *path, GError **error);
/* Discards what was not committed. Also after a failure. */
void qp_output_file_deinit(struct qp_output_file *file);
bool qp_output_file_commit(struct qp_output_file *file, GError **error);
