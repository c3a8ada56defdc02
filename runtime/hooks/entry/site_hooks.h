/* The way in from patched sites. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "runtime/hooks/sites/trampolines.h"

/* Before the first binary's sites are read. `start` is for the child of a fork that libc missed. */
void qp_site_hooks_init(bool (*start)(void));
extern bool (*qp_site_start_process)(void) __attribute__((visibility("hidden")));

/*
 * A site's call lies below every stack pointer of its caller's own code, and above every one of its
 * own, where blocks begin and jumps and exceptions land.
 */
static inline uintptr_t qp_site_sp(uintptr_t cfa)
{
	return cfa - sizeof(cfa);
}

/* For the trampolines, with all registers saved. */
void qp_site_enter(uintptr_t function, uintptr_t cfa);
void qp_site_exit(uintptr_t function, uintptr_t cfa);

#pragma GCC visibility push(hidden)
qp_trampoline qp_site_entry_trampoline, qp_site_exit_trampoline, qp_site_jump_or_call_trampoline;
qp_trampoline qp_site_return_trampoline, qp_tail_call, qp_tail_call_return;
#pragma GCC visibility pop
