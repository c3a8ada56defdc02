/* Names the system calls that perf reports by number. */
#pragma once
#include <stdint.h>

/* The name of a system call that commonly waits, and "syscall_NUMBER" for others. */
const char *qp_syscall_name(int64_t number, const uint64_t arguments[3]);
