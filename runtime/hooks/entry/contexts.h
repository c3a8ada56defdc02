/* Wrappers of ucontext and of Boost.Context, which make fibers and switch between them. */
#pragma once

/* At start-up, after the stand-ins. */
void qp_contexts_init(void);
