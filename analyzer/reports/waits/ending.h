/* What a thread's time can be put down to, and which of these ended one wait. */
#pragma once
#include "analyzer/model/observer.h"

enum qp_cause_kind {
	QP_CAUSE_UNKNOWN,
	QP_CAUSE_OWN_CODE,
	QP_CAUSE_THREAD, /* a thread that was waited for was running */
	QP_CAUSE_PREEMPTED,
	QP_CAUSE_TIMER,
	QP_CAUSE_IO,
	QP_CAUSE_INTERRUPT,
	QP_CAUSE_WAKEUP_LATENCY, /* ready, while its CPU was idle */
	QP_CAUSE_FIBER,          /* the call's fiber was switched out */
	/* The trace shows the state, but not the reason. */
	QP_CAUSE_READY,
	QP_CAUSE_BLOCKED,
	/* Another thread ended the wait, so the chain goes on there. */
	QP_CAUSE_WAIT,
};
#define QP_CAUSE_KIND_COUNT (QP_CAUSE_WAIT + 1)

const char *qp_cause_kind_name(enum qp_cause_kind kind);

struct qp_ending {
	enum qp_cause_kind kind;
	/* With QP_CAUSE_BLOCKED, only the thread that had the CPU: it may be a bystander. */
	const struct qp_thread *waker;
	const struct qp_stack *waker_stack;
	const char *device; /* interned: the interrupt, or the kernel's helper; or NULL */
};

/* Of a blocked span. */
struct qp_ending qp_ending_of(const struct qp_span *span);

/* Interned, for people: "timer", "NET_RX softirq", "irq 25 nvme0q1". */
const char *qp_interrupt_text(enum qp_context context, int32_t number, const char *name);

/* Both accept NULL. */
bool qp_syscall_waits_for_lock(const char *syscall);
bool qp_syscall_sleeps(const char *syscall);
