/* Keeps the state of a few ended threads, since fresh pages cost more than a short thread does. */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* As new: all zeroes, but for its two empty stacks. NULL if there is no memory. */
struct qp_thread *qp_pool_take(void);
void qp_pool_give_back(struct qp_thread *thread);
