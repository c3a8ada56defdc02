/* What the BPF programs and the recorder share: the events, and the maps that both sides use. */
#pragma once
#include <linux/types.h>

#include "tracepoints/perf/values.h"

#define QP_BPF_PID_LIMIT (1 << 22) /* the kernel's PID_MAX_LIMIT */
#define QP_BPF_PAGE 4096
#define QP_BPF_MAX_STACK_BYTES 65536
#define QP_BPF_NO_CALL (-1)

/* The comments name the member of the event's union. */
enum qp_bpf_kind {
	QP_BPF_THREAD,  /* thread: before the first event that mentions it, and after a change */
	QP_BPF_SWITCH,  /* switched; `tid` goes out */
	QP_BPF_ARRIVAL, /* a switch in that the kernel left out */
	QP_BPF_WAKE,    /* wake; `tid` is the waker, or 0 */
	QP_BPF_MIGRATE, /* migrate; `tid` is the thread on this CPU */
	QP_BPF_EXEC,    /* old_tid */
	QP_BPF_INTERRUPT_ENTER, /* interrupt */
	QP_BPF_INTERRUPT_EXIT,  /* interrupt */
	QP_BPF_FAULT,           /* in_kernel */
	QP_BPF_IN_CALL,         /* in_kernel */
	QP_BPF_THROTTLE,        /* throttle */
	QP_BPF_SAMPLE,
	/* The recorder makes these, to have them in time order with the rest. */
	QP_BPF_LOSS, /* loss */
	QP_BPF_MAPPING,
};

/* One program serves all of perf's events, and this cookie tells it which one ran it. */
enum qp_bpf_trigger {
	QP_BPF_FAULT_START,
	QP_BPF_MINOR_FAULT_END,
	QP_BPF_MAJOR_FAULT_END,
	QP_BPF_SAMPLE_TIMER,
};

/* An event's `stack` is one of these, or else the checksum of a known stack. */
enum {
	QP_BPF_NO_STACK,
	QP_BPF_STACK_COPIED,  /* the event is a struct qp_bpf_stack_copy */
	QP_BPF_STACK_DROPPED, /* the ring had too little room */
};

/* One cache line. */
struct qp_bpf_event {
	__u64 time_ns; /* the kernel's CLOCK_MONOTONIC */
	__u64 stack;   /* of `tid` */
	__u32 kind;    /* in a ring, plus the bits of qp_bpf_lap() */
	__s32 tid;     /* ids are those of the root PID namespace, unless named otherwise */
	union {
		struct {
			__u64 name[2];
			__u32 pid : 24, policy : 8;
			__u32 inner_ns; /* 0 if the thread is in the root namespace */
			__s32 inner_pid, inner_tid;
			__s32 own_pid, own_tid; /* in the recorder's namespace; 0 outside it */
		} thread;
		struct {
			__s32 next_tid;
			__s16 priority, next_priority;
			__s32 call;
			__u16 reason, in_fault;
			__u64 arguments[3];
		} switched;
		struct {
			__s32 tid;
			__u16 stage, context;
			__u64 lateness; /* as in the entry */
			__s32 call;     /* the waker's, if there is one */
		} wake;
		struct {
			__s32 tid, from_cpu, to_cpu, call;
			__u32 for_wakeup;
		} migrate;
		struct {
			__u32 context, number;
			char name[32];
		} interrupt;
		struct {
			__u64 duration_ns;
			__s32 call;
			__u16 outcome, continued;
		} in_kernel;
		struct {
			__u64 allowed_ns, period_ns;
		} throttle;
		struct {
			__u64 until_ns, count;
		} loss;
		__s32 old_tid;
	};
};

_Static_assert(sizeof(struct qp_bpf_event) == 64, "an event fills one cache line");

#define QP_BPF_KIND_MASK 0xff

/* An event's `kind` is written last. These bits tell it from the one of the previous lap. */
static inline __u32 qp_bpf_lap(__u64 position, __u32 ring_order)
{
	return ((position >> ring_order) + 1) << 8;
}

struct qp_bpf_stack_copy {
	struct qp_bpf_event event;
	__u64 place; /* a hash of the process, the program counter and the stack pointer */
	__u64 pc;
	__u64 registers[32]; /* by DWARF number */
	__u8 bytes[];        /* from the stack pointer up */
};

/*
 * A stack that the recorder has unwound. If a thread is at the same place and these words of its
 * stack give the same checksum, it has the same calls. The recorder writes an entry while programs
 * read it, which is safe because a torn one matches no stack.
 */
#define QP_BPF_MAX_RETURNS 118
#define QP_BPF_WAYS 4
#define QP_BPF_BUCKETS 2048

struct qp_bpf_known_stack {
	__u64 place, checksum;
	__u16 count, words;                /* of the return addresses; up to the last of them */
	__u16 returns[QP_BPF_MAX_RETURNS]; /* in words above the stack pointer */
};

struct qp_bpf_bucket {
	struct qp_bpf_known_stack ways[QP_BPF_WAYS];
};

static inline __u64 qp_bpf_hash(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Of a stack's words, taking the return addresses from where the known one has them. */
static inline __u64 qp_bpf_checksum(const struct qp_bpf_known_stack *known, __u64 place,
				    const __u64 *words)
{
	__u64 hash = place;
	for (__u32 i = 0; i < QP_BPF_MAX_RETURNS && i < known->count; i++)
		hash = qp_bpf_hash(hash, words[known->returns[i] % (QP_BPF_MAX_STACK_BYTES / 8)]);
	return hash | 4; /* so that it is none of the special values of `stack` */
}

/* The recorder sets these at any time. */
struct qp_bpf_settings {
	__u32 is_on;
	__u32 own_pid_ns; /* the recorder's; 0 for the root namespace */
	__s32 own_pid;
	__u32 follows_all; /* but the recorder */
	__u32 takes_samples;
	__u32 stack_bytes; /* 0: take no stack */
	/* A bit for each pid of the recorder's namespace whose stacks and faults are recorded. */
	__u64 followed[QP_BPF_PID_LIMIT / 64];
};

/*
 * Each CPU has two rings of one size. That of events is a part of an array, which costs a switch
 * far less than the kernel's own kind. That kind holds the copies of stacks, and wakes the
 * recorder.
 */
struct qp_bpf_cpu {
	__u32 first_event, ring_order; /* its part of the array has 1 << ring_order events */
	__u64 head, tail;              /* events written, and events read */
	__u64 lost, lost_since_ns, lost_until_ns; /* the recorder takes these */

	/* The rest is the programs' own. */
	__u64 unannounced_bytes; /* written since the recorder was last woken */
	__u32 interrupts;        /* a stack of qp_entry_context, four bits each */
	__u32 is_copying;
	__u64 timer_due_ns;
	__s32 sender; /* whose packet is the next to arrive, or 0 */
	__s32 running;
	__u64 fault_since_ns, fault_place;
	__u64 looked_ns;                   /* when a timer last looked at the thread */
	__u64 switched_ns, switched_clock; /* the last switch, on our clock and the scheduler's */
} __attribute__((aligned(64)));

_Static_assert(sizeof(struct qp_bpf_cpu) == 128, "a CPU's state fills two cache lines");

static inline __u64 qp_bpf_ring_bytes(const struct qp_bpf_cpu *cpu)
{
	return sizeof(struct qp_bpf_event) << cpu->ring_order;
}
