/*
 * The general way into a thread's state: it makes the state, keeps it up with the gate, and ends
 * it. The lock is no lock between threads. It keeps a signal handler out of the hook that it
 * interrupted, by setting the handler's events aside until that hook is done.
 */
#pragma once
#include "runtime/hooks/thread/thread.h"

/* At start-up, and in a forked child. */
void qp_threads_init(void);
void qp_thread_forget_parent(void);

/* Records anything. */
void qp_thread_act(const struct qp_action *action);
/* Writes what signal handlers left waiting. */
void qp_thread_catch_up(void);
/* The same, and brings the thread's time, states and name up to date. */
void qp_thread_flush(void);
/* The same. A signal handler that ends the process never returns to the hook that it interrupted.
 */
void qp_thread_flush_at_exit(void);

/*
 * For all else that changes a thread. `sp` is where the program goes on. NULL if the process is
 * idle, or if this is a signal handler that interrupted a hook and will return to it.
 */
struct qp_thread *qp_thread_lock(uintptr_t sp);
void qp_thread_unlock(struct qp_thread *thread);
/* The same, but NULL too for a thread that never had an event. */
struct qp_thread *qp_thread_lock_if_known(uintptr_t sp);
/*
 * A signal handler that interrupted a hook switches stacks. A stack pointer can then no longer tell
 * whether the hook is still at work, so all events wait until it has finished.
 */
void qp_thread_await_hook(void);
