/*
 * Opens the binaries that a process has mapped. The paths come from the kernel, never from the
 * process, and a file is opened for reading only once it is known to be the one that is mapped.
 */
#pragma once
#include <sys/types.h>

#include "tracepoints/elf/binary.h"

/* Gets a binary, which it must not keep, and the path by which it was mapped. */
typedef void qp_mapped_file_visitor(struct qp_binary *binary, const char *path, void *data);

/* Leaves out those that cannot be opened. */
void qp_mapped_files_visit(pid_t pid, qp_mapped_file_visitor *visit, void *data);
