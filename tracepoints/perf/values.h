/* The values in entries, whose numbers are part of the format. The BPF programs use them too. */
#pragma once

enum qp_entry_reason {
	QP_ENTRY_RUNNABLE,
	QP_ENTRY_SLEEP,
	QP_ENTRY_UNINTERRUPTIBLE,
	QP_ENTRY_DEAD,
};

enum qp_entry_stage {
	QP_ENTRY_WAKING,
	QP_ENTRY_WAKEUP,
	QP_ENTRY_WAKEUP_NEW,
};

enum qp_entry_context {
	QP_ENTRY_IN_THREAD,
	QP_ENTRY_IN_IRQ,
	QP_ENTRY_IN_SOFTIRQ,
	QP_ENTRY_IN_TIMER,
	QP_ENTRY_IN_IPI,
};

enum qp_entry_flags {
	QP_ENTRY_WAITING = 1,   /* where it left the CPU; else it is a tick of the CPU timer */
	QP_ENTRY_POLLED = 2,    /* seen at some time during a wait */
	QP_ENTRY_TRUNCATED = 4, /* the outer calls are missing */
	/* With the one above, why. With none of these, the copy of the stack was too small. */
	QP_ENTRY_CUT_BY_PROBE = 8,
	QP_ENTRY_CUT_IN_GENERATED_CODE = 16,
	QP_ENTRY_CUT_WITHOUT_RULES = 32,
};

enum qp_entry_fault {
	QP_ENTRY_MINOR_FAULT,
	QP_ENTRY_MAJOR_FAULT,
	QP_ENTRY_UNFINISHED_FAULT, /* the part before a switch; it is not counted */
};

enum qp_entry_limit {
	QP_ENTRY_CGROUP_LIMIT,
	QP_ENTRY_REAL_TIME_LIMIT,
};

/* What a QP_ENTRY_SYSCALL_ENTER names in place of a call when the thread waits in a page fault. */
#define QP_ENTRY_IN_PAGE_FAULT "page_fault"

/* Added to the kernel's priorities, which start at -1. */
#define QP_ENTRY_PRIORITY_BIAS 1
