/* Opens a program's shared memory, and nothing else that the program might pass off as that. */
#pragma once

#include <stddef.h>

/*
 * `link` is one of /proc's links to a file. Returns -1 unless it leads to a memfd of that name and
 * at least that size, which cannot shrink and so cannot fault a reader of its mapping.
 */
int qp_memfd_open(const char *link, const char *name, size_t size, int flags);
