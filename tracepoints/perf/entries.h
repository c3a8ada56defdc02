/* The entries that qprof_perf:* batches hold. docs/perf-format.md describes them. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "tracepoints/packed/parse.h"
#include "tracepoints/perf/values.h"

#define QP_ENTRY_VALUES 5

/* These numbers are part of the format. The comments list each kind's values. */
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
	QP_ENTRY_FRAME,     /* the caller's frame, module, function's offset, bytes into it,
			       qp_frame_use */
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
	QP_ENTRY_LIMIT,  /* pid, qp_entry_limit, time allowed, period, time throttled; text: cgroup
			  */
	QP_ENTRY_FILTER, /* --max-depth, qp_filter_list; the text is the next piece of that list */
	QP_ENTRY_KINDS   /* stands for any later kind, which a reader skips */
};

enum qp_frame_use {
	QP_FRAME_SHOWN,
	QP_FRAME_HIDDEN,   /* by the filter, which may still choose what is inlined in it */
	QP_FRAME_FALLBACK, /* stands for a stack of which nothing else is shown */
};

enum qp_filter_list {
	QP_FILTER_INCLUDE,
	QP_FILTER_EXCLUDE,
	QP_FILTER_LISTS
};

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
