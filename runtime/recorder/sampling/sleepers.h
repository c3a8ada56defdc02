/* Takes the stack of a sleeping thread from outside, with the rights of a debugger. */
#pragma once
#include "runtime/recorder/stacks/unwinder.h"

/*
 * False if the thread runs, or woke meanwhile. The kernel tells few registers, so the walk ends
 * early in a frame of no fixed size. The snapshot points into `buffer`.
 */
bool qp_sleeper_snapshot(pid_t tid, unsigned char *buffer, size_t size,
			 struct qp_thread_snapshot *snapshot);
