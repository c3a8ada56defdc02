/*
 * Finds the spool of a QPROF_FILE: the hidden file that holds the latest calls while the program
 * runs, and after it has crashed. Nothing here changes either file, or takes a lock.
 */
#pragma once
#include "tracepoints/packed/blocks.h"

struct qp_profile_spool {
	int fd; /* -1 if there is none */
	struct qp_spool_header header;
	bool has_writers;
};

/*
 * `noted` is the path that the file gives for its spool, and `id` is the file's. For a file that
 * was emptied they are NULL and 0, and the spool that is named after it is taken.
 */
struct qp_profile_spool qp_profile_spool_open(const char *path, const char *noted, uint64_t id);
