/* The entries that qprof_perf:* batches hold. docs/perf-format.md describes them. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracepoints/packed/parse.h"

#define QP_ENTRY_VALUES 5

/* The numbers of these enums are part of the format. The comments list each kind's values. */
enum qp_entry_kind {
	QP_ENTRY_THREAD,          /* tid, pid, policy plus 1; the text is its name */
	QP_ENTRY_ALIAS,           /* tid, and its namespace, pid and tid in another one */
	QP_ENTRY_SWITCH,          /* tid out, its priority, qp_entry_reason, tid in, its priority */
	QP_ENTRY_SWITCH_OUT,      /* tid, qp_entry_reason */
	QP_ENTRY_SWITCH_IN,       /* tid, whether these are measured: ready time, unknown time */
	QP_ENTRY_WAKE,            /* tid, stage, context, waker's tid, timer's lateness plus 1 */
	QP_ENTRY_MIGRATE,         /* tid, CPU from, CPU to */
	QP_ENTRY_FORK,            /* the new tid */
	QP_ENTRY_EXEC,            /* tid, its former tid */
	QP_ENTRY_INTERRUPT_ENTER, /* qp_entry_context, number; the text is its name */
	QP_ENTRY_INTERRUPT_EXIT,  /* qp_entry_context, number */
	QP_ENTRY_SYSCALL_ENTER,   /* tid; a futex's address, operation, value; text: its name */
	QP_ENTRY_SYSCALL_EXIT,    /* tid */
	QP_ENTRY_LOSS,            /* duration, count */
	/* Modules and frames are numbered from 1 in each batch, and 0 is none. */
	QP_ENTRY_MODULE,    /* key, load bias */
	QP_ENTRY_FRAME,     /* the caller's frame, module, function's offset, bytes into it */
	QP_ENTRY_SAMPLE,    /* pid, tid, frame, qp_entry_flags */
	QP_ENTRY_STOP,      /* pid, tid; in samples, 0 is every thread */
	QP_ENTRY_ENTER,     /* pid, tid, frame; its callers are the backtrace */
	QP_ENTRY_EXIT,      /* pid, tid, frame */
	QP_ENTRY_UNWIND,    /* pid, tid, calls that were left */
	QP_ENTRY_GAP,       /* pid, tid */
	QP_ENTRY_FIBER,     /* pid, tid, the stack that it goes on with; 0 is its own */
	QP_ENTRY_FIBER_END, /* pid, tid, a stack that will not run again */
	QP_ENTRY_STACK,     /* tid, frame, qp_entry_flags: where it is at the entry that follows */
	QP_ENTRY_FAULT,     /* tid, duration up to now, qp_entry_fault, pid */
	QP_ENTRY_KERNEL, /* tid, duration up to now, whether it was there before; text: the call */
	QP_ENTRY_THROTTLE, /* tid, qp_entry_limit, time allowed, period */
	QP_ENTRY_LIMIT, /* pid, qp_entry_limit, time allowed, period, time throttled; text: cgroup
			 */
	QP_ENTRY_KINDS  /* stands for any later kind, which a reader skips */
};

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

struct qp_entry {
	enum qp_entry_kind kind;
	uint32_t cpu;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t values[QP_ENTRY_VALUES];
	const char *text; /* NULL is empty */
};

/* Appends bytes from 1 to 127. `time_ns` is the previous entry's, at first 0, and is updated. */
void qp_entry_write(GString *batch, uint64_t *time_ns, const struct qp_entry *entry);

/* Set the first two, and zero the rest. */
struct qp_entry_reader {
	const uint8_t *at, *end;
	uint64_t time_ns;
	bool damaged;
	char text[QP_PACKED_MAX_TEXT];
};

/* False at the end, or at damage. The text is valid until the next call. */
bool qp_entry_read(struct qp_entry_reader *reader, struct qp_entry *entry);
