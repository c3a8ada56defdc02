/* A timer on each thread's CPU time, which the program does not notice. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Runs in a signal handler. The kernel looks only at its own ticks, so periods come in bunches. */
typedef void qp_tick_handler(const ucontext_t *context, uint64_t periods);

enum qp_timer_user {
	QP_TIMER_COUNTS,
	QP_TIMER_SAMPLES,
	QP_TIMER_USERS
};

/* While the process starts. The counts' period wins. */
void qp_timer_listen(enum qp_timer_user user, qp_tick_handler *handler, uint64_t period_ns);
/* Times this thread, and those that are created from now on. It leaves vector registers alone. */
void qp_timer_join(void);
/* Around an exec, whose new program has no handler for a tick. */
void qp_timer_set_held(bool held);
/* A seccomp filter may forbid the system call that returns from a signal handler. */
void qp_timer_hold_all(bool held);
/* Whether each new thread must call qp_timer_join(). */
bool qp_timer_is_running(void);
/* glibc takes the timer's signal as it creates its first thread. */
void qp_timer_after_thread_creation(void);
