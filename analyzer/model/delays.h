/* Delays that the four states do not show: page faults, long system calls and throttling. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* What the model calls the "system call" of a thread that waits in a page fault. */
#define QP_SYSCALL_PAGE_FAULT "page_fault"
/* What it calls a futex that waits for a lock. */
#define QP_SYSCALL_FUTEX_LOCK "futex_lock"

enum qp_delay_kind {
	QP_DELAY_FAULT,
	QP_DELAY_KERNEL,
	QP_DELAY_THROTTLE,
};

struct qp_faults {
	uint64_t count, major; /* the major ones are among the first */
};

static inline void qp_faults_add(struct qp_faults *sum, struct qp_faults more)
{
	sum->count += more.count;
	sum->major += more.major;
}

enum qp_limit_kind {
	QP_LIMIT_CGROUP,
	QP_LIMIT_REAL_TIME,
	QP_LIMIT_DEADLINE, /* a SCHED_DEADLINE thread's own runtime */
};

/* What throttles a thread. Each exists once in a model, and lasts as long. */
struct qp_cpu_limit {
	enum qp_limit_kind kind;
	uint64_t allowed_ns, period_ns; /* 0 if the trace does not tell */
	const char *cgroup;             /* interned, or NULL */
	uint32_t index;                 /* in qp_model_limits() */
};
