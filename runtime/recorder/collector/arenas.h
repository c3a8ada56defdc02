/* Opens a process's arena, and nothing else that the process might pass off as one. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

/* Both return a descriptor of the caller's own, or -1. The kernel decides who may have one. */
int qp_arenas_open_of(pid_t pid, GError **error);
/* `received` stays the caller's. */
int qp_arenas_reopen(int received);

/* Whether the process has mapped that arena. */
bool qp_arenas_is_of(int fd, pid_t pid);
