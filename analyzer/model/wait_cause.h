/*
 * Judges what ended a wait. Every output takes this judgement from a span, so that they agree.
 * A thread is named as the waker only if the trace shows that no interrupt was at work.
 */
#pragma once
#include "analyzer/model/thread.h"

enum qp_wait_kind {
	QP_WAIT_UNEXPLAINED,
	QP_WAIT_THREAD,
	QP_WAIT_TIMER,
	QP_WAIT_IO,        /* a device's interrupt, or a kernel thread that finishes I/O */
	QP_WAIT_INTERRUPT, /* any other, or one that the trace does not name */
};

struct qp_wait_cause {
	enum qp_wait_kind kind;
	/* With QP_WAIT_THREAD only. The stack is never a sample's, and may be NULL. */
	const struct qp_thread *waker;
	const struct qp_stack *waker_stack;
	/* With QP_WAIT_UNEXPLAINED only: who had the CPU, in a trace that shows no interrupts. */
	const struct qp_thread *suspect;
	const char *device;   /* interned: the interrupt, or the kernel's thread; or NULL */
	uint64_t deadline_ns; /* with QP_WAIT_TIMER: when it should have ended, or 0 */
};

struct qp_wake;

/* `wake` and `syscall` may be NULL. */
struct qp_wait_cause qp_wait_cause_judge(const struct qp_thread *sleeper,
					 const struct qp_wake *wake, const char *syscall,
					 bool uninterruptible);

/* Interned, for people: "timer", "NET_RX softirq", "irq 25 nvme0q1". It may be NULL. */
const char *qp_interrupt_label(enum qp_context context, int32_t number, const char *name);

bool qp_syscall_is_sleep(const char *syscall); /* accepts NULL */
