/* Opening a process's memory, through which its sites are patched, and saying why that failed. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

/* A descriptor for reading and writing, or -1 with errno set. */
int qp_process_memory_open(pid_t pid);
/* Fails with the cause, and its remedy, of that error in opening the memory or in writing to it. */
bool qp_process_memory_fail(GError **error, pid_t pid, int error_number);
/* Whether it can be opened. */
bool qp_process_memory_check(pid_t pid, GError **error);
