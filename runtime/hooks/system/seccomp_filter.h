/* Reads a seccomp filter, to tell what it would do to this library. */
#pragma once
#include <linux/filter.h>
#include <stdbool.h>

/*
 * Whether it lets a new program start, and could then kill that for a system call of the library's.
 * The kernel must have accepted the filter.
 */
bool qp_filter_endangers_new_programs(const struct sock_fprog *filter);
