/*
 * The one judge of blame. It cuts a stretch of one thread's time into pieces, and puts each piece
 * down to one thing. It goes one step deep: a wait that another thread ended names that thread.
 * The pieces come in order of time and cover the stretch exactly.
 */
#pragma once
#include "analyzer/store/stack_lane.h"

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
	QP_CAUSE_PROFILER,       /* in qprof's own hooks */
	QP_CAUSE_PAGE_FAULT,
	QP_CAUSE_KERNEL,     /* running, in a long system call */
	QP_CAUSE_THROTTLED,  /* ready, and held back by a limit */
	QP_CAUSE_TIMER_LATE, /* still asleep after the time that it asked for */
	/* The trace shows the state, but not the reason. */
	QP_CAUSE_READY,
	QP_CAUSE_BLOCKED,
	/* Another thread ended the wait, so the chain goes on there. */
	QP_CAUSE_WAIT,
};
#define QP_CAUSE_KIND_COUNT (QP_CAUSE_WAIT + 1)

const char *qp_cause_kind_name(enum qp_cause_kind kind);

/* What one thread did in a piece of time, and why. */
struct qp_blame {
	enum qp_cause_kind kind;
	enum qp_state state;
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	/*
	 * Who ended the wait, or had the CPU; else NULL. With QP_CAUSE_BLOCKED it only had the CPU
	 * at the wake-up, and may be a bystander.
	 */
	const struct qp_thread *other;
	const struct qp_stack *other_stack;
	const char *syscall, *device; /* or NULL */
	int32_t cpu;                  /* that it waited for, or QP_NO_CPU */
	int32_t priority, other_priority;
	enum qp_policy policy, other_policy;
	const struct qp_cpu_limit *limit; /* of QP_CAUSE_THROTTLED */
	/* These two tell of one piece, and make no blame differ from another. */
	struct qp_faults faults; /* that ended in it */
	uint64_t lock;           /* the address of the one that it waited for, or 0 */
	bool time_is_estimated;  /* of QP_CAUSE_KERNEL: it comes from samples */
	bool uninterruptible;
	bool is_stall;                      /* of QP_CAUSE_PROFILER; else it is an estimate */
	bool estimated, other_is_estimated; /* the stack comes from a sample */
};

/* Start it with the first three members, and the rest zero. */
struct qp_walk {
	struct qp_store_cursor cursor;
	void (*visit)(void *data, const struct qp_blame *blame, struct qp_interval piece);
	void *data;

	/* Whether somebody waits for the thread. If not, it is the subject, on this fiber. */
	bool is_awaited;
	uint64_t fiber;
	bool met_sampled_stack;
	bool ignores_stack_lanes; /* so only a wait or a delay has a stack */
};

void qp_walk(struct qp_walk *walk, const struct qp_thread *thread, struct qp_interval during);

/*
 * Walks each item of one lane of every selected thread. `item` is set to the one that is walked.
 * It sets `ignores_stack_lanes`, so that the pieces are the same whatever the store's plan.
 */
void qp_walk_lane(struct qp_walk *walk, enum qp_lane_kind kind, struct qp_interval *item);

/* Accepts NULL. */
bool qp_syscall_waits_for_lock(const char *syscall);
