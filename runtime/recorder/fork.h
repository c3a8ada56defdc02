/* Forks a child that the recorder talks to through a socket. */
#pragma once
#include <sys/types.h>

#include "common/error.h"

/*
 * Returns as fork() does. Each process gets its own end of a socket of that type, which an exec
 * closes; after a failure, -1.
 */
pid_t qp_fork_with_socket(int type, int *own_end, GError **error);
