/* The entries that qprof_perf:* batches hold. docs/perf-format.md describes them. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Raised when an older reader would misread a batch. The numbers below are part of the format. */
#define QP_PERF_FORMAT 1

#define QP_ENTRY_VALUES 5
#define QP_ENTRY_TEXT_SIZE 64

/* The comments list each kind's values. */
enum qp_entry_kind {
	QP_ENTRY_THREAD,          /* tid, pid; the text is its name */
	QP_ENTRY_ALIAS,           /* tid, and its namespace, pid and tid in another one */
	QP_ENTRY_SWITCH,          /* tid out, its priority, qp_entry_reason, tid in, its priority */
	QP_ENTRY_SWITCH_OUT,      /* tid, qp_entry_reason */
	QP_ENTRY_SWITCH_IN,       /* tid */
	QP_ENTRY_WAKE,            /* tid, qp_entry_stage, qp_entry_context */
	QP_ENTRY_MIGRATE,         /* tid, CPU from, CPU to */
	QP_ENTRY_FORK,            /* the new tid */
	QP_ENTRY_EXEC,            /* tid, its former tid */
	QP_ENTRY_INTERRUPT_ENTER, /* qp_entry_context, number; the text is its name */
	QP_ENTRY_INTERRUPT_EXIT,  /* qp_entry_context, number */
	QP_ENTRY_SYSCALL_ENTER,   /* tid; the text is its name */
	QP_ENTRY_SYSCALL_EXIT,    /* tid */
	QP_ENTRY_LOSS,            /* duration, count */
	QP_ENTRY_KINDS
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
	const char *at, *end;
	uint64_t time_ns;
	bool damaged;
	char text[QP_ENTRY_TEXT_SIZE];
};

/* False at the end, or at damage. The text is valid until the next call. */
bool qp_entry_read(struct qp_entry_reader *reader, struct qp_entry *entry);
