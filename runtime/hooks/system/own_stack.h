/* Where a thread's own stack lies. pthread_getattr_np() would allocate, lock and read files. */
#pragma once
#include "runtime/hooks/system/system.h"

/* At start-up. */
void qp_own_stack_init(void);
/* The calling thread's. The main thread's is not exact, since the program can raise its limit. */
struct qp_range qp_own_stack(bool *is_exact);
