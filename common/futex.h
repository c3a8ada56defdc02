/* Tells the wait for a lock from the wait for an event, which are one system call. */
#pragma once
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>

/* What a trace and the model call that system call when it waits for a lock. */
#define QP_SYSCALL_FUTEX_LOCK "futex_lock"

/* A contended mutex holds 2. Conditions, semaphores and joins use FUTEX_WAIT_BITSET. */
static inline bool qp_futex_waits_for_lock(uint64_t operation, uint64_t value)
{
	int command = (int)operation & FUTEX_CMD_MASK;
	return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
	       (command == FUTEX_WAIT && (uint32_t)value == 2);
}
