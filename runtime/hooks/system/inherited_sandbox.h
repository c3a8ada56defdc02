/*
 * A seccomp filter outlives an exec, and the new program cannot ask about it without risk. So a
 * variable tells it of a filter that could kill it for one of this library's system calls. Under
 * any other filter it starts as usual.
 */
#pragma once
#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* At start-up. If so, the process is confined from now on. */
bool qp_sandbox_is_inherited(void);
/* For a filter that the kernel has accepted. Returns whether it keeps new programs unrecorded. */
bool qp_sandbox_pass_on(const struct sock_fprog *filter);

/* In pointers, and never 0. */
size_t qp_sandbox_room_to_mark(char *const *environment);
/* Returns the environment, or a copy in `room` that also has the variable. */
char *const *qp_sandbox_mark(char *const *environment, char **room);
