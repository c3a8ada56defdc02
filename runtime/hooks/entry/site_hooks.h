/* The way in from patched sites. */
#pragma once
#include <stdint.h>

/* Before the first binary's sites are read. */
void qp_site_hooks_init(void);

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
