/*
 * The callbacks of a model, for the selected time range. Each call or span is reported when it
 * ends. One thread's come in order; different threads' are in order only across on_progress.
 * The structs are valid during the callback, and what they point to as long as the model.
 */
#pragma once
#include "analyzer/model/thread.h"
#include "analyzer/model/wait_cause.h"

struct qp_call {
	const struct qp_thread *thread;
	struct qp_function *function;
	struct qp_function *caller; /* NULL if none was recorded */
	uint64_t begin_ns, end_ns;
	struct qp_times total, self;
	uint64_t migrations;
	/* qprof's own parts of `total`: the hooks' estimated usual cost, and their stalls. */
	uint64_t hooks_ns, stalled_ns;
	uint64_t fiber; /* 0: the thread's own stack. Calls nest within one fiber. */
	uint32_t depth; /* open calls below it */
	/*
	 * Only a pair of events can make these other than 0: see pairs.h. So many calls that began
	 * inside this one go on after it, each one level further out.
	 */
	uint32_t outlived_by;
	/* It outlived another pair, so a timeline draws it aside, in this row; rows count from 1.
	 */
	uint32_t side_row;
	bool complete;
	/*
	 * No call was seen: samples had the function on the stack for this long. Its times count,
	 * but it is neither a call nor an incomplete one. Only for a thread with no recorded calls.
	 */
	bool estimated;
	bool outermost; /* no other call of the function is open below it */
	/* Only its exit was seen, so there was no on_enter, and it covers calls reported before. */
	bool unannounced;
	/* What it adds to the function's total: nothing for a recursive call. */
	struct qp_times counted;
	/* Itself included; NULL unless an observer wants_stacks. A backtrace makes it deeper. */
	const struct qp_stack *stack;
	const struct qp_tags *tags; /* valid only during the callback */
};

/* Complete calls that began and ended in one state, on one CPU: nearly all calls are such. */
struct qp_plain_calls {
	const struct qp_thread *thread;
	uint64_t fiber;
	enum qp_state state;
	size_t count;
	struct qp_plain_call {
		struct qp_function *function;
		uint64_t begin_ns, end_ns;
	} calls[256];
};

/* The stack that a thread had just before `until_ns`. */
struct qp_stack_snapshot {
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	uint64_t fiber;
	uint64_t until_ns;
};

/* Who ended a wait. */
struct qp_wake {
	uint64_t time_ns;
	int32_t cpu;
	/* QP_CONTEXT_UNKNOWN: the trace has no interrupts, so `waker` may be a bystander. */
	enum qp_context context;
	const struct qp_thread *waker; /* NULL in an interrupt, and if not known */
	const struct qp_stack *waker_stack;
	int32_t interrupt_number;
	const char *interrupt_name; /* or NULL */
	uint64_t deadline_ns;       /* of the timer, or 0 */
};

/* A stretch of one thread in one state. */
struct qp_span {
	const struct qp_thread *thread;
	enum qp_state state;
	uint64_t begin_ns, end_ns;
	int32_t cpu;      /* where it ran, or last ran */
	int32_t next_cpu; /* where it runs next, if a switch-in ends the span; else QP_NO_CPU */
	int32_t priority;
	enum qp_policy policy;
	uint64_t lock;                /* the address of the one that it waits for, or 0 */
	const struct qp_stack *stack; /* where it waited; NULL while running */
	const char *syscall;          /* the one it is in, or NULL */
	bool uninterruptible;
	bool stack_is_estimated; /* it comes from a sample */
	bool stack_is_backtrace; /* it was taken at the switch, and has calls that are not recorded
				  */
	/* Blocked: what ended it. Ready: what began it, and NULL after a preemption. */
	const struct qp_wake *wake;
	struct qp_wait_cause cause; /* of the same wait */
};

/* A part of a thread's time that has a cause of its own. Those of one kind come in order. */
struct qp_delay {
	enum qp_delay_kind kind;
	const struct qp_thread *thread;
	uint64_t begin_ns, end_ns;    /* a fault or a system call may hold waits */
	const struct qp_stack *stack; /* never a sample's; NULL if not known, and in a throttling */
	struct qp_faults faults;
	const char *syscall;
	bool is_sampled; /* the times are an estimate */
	const struct qp_cpu_limit *limit;
	bool is_in_doubt; /* its ready time may be the limit's doing, or a preemption */
};

/* Time that the hooks took beyond the cost of the recorded calls. */
struct qp_overhead {
	const struct qp_thread *thread;
	uint64_t begin_ns, end_ns;
	/* A stall fills the interval, but for its ready time. The hooks of excluded calls took
	 * about `ns`, an estimate that may exceed it. */
	uint64_t ns;
	bool is_stall;
};

enum qp_migration_cause {
	QP_MIGRATION_UNKNOWN,
	QP_MIGRATION_WAKEUP,
	QP_MIGRATION_BALANCE,
	QP_MIGRATION_AFFINITY,
};
#define QP_MIGRATION_CAUSE_COUNT 4

static inline const char *qp_migration_cause_name(enum qp_migration_cause cause)
{
	static const char *const names[] = { "unknown", "wakeup", "load_balance", "affinity" };
	return names[cause];
}

struct qp_migration {
	const struct qp_thread *thread;
	uint64_t time_ns;
	int32_t from_cpu, to_cpu;
	uint64_t ready_ns; /* the wait that the switch-in ended */
	enum qp_migration_cause cause;
	const struct qp_stack *stack;
	bool stack_is_estimated;
};

/* The scheduler put a thread that is not running into another CPU's queue. */
struct qp_requeue {
	const struct qp_thread *thread;
	uint64_t time_ns;
	int32_t from_cpu;
	enum qp_migration_cause cause;
};

/* Who had a CPU, from a switch-in on. Time that no span covers is unknown. */
struct qp_cpu_span {
	int32_t cpu;
	const struct qp_thread *thread; /* NULL: idle */
	int32_t priority;
	enum qp_policy policy;
	uint64_t begin_ns, end_ns;
};

struct qp_interrupt {
	int32_t cpu;
	const struct qp_thread *interrupted; /* NULL: idle or not known */
	enum qp_context context;
	int32_t number;
	const char *name; /* or NULL */
	bool while_idle;
	bool nested; /* inside another, which covers its time too */
	uint64_t begin_ns, end_ns;
};

struct qp_mark {
	const struct qp_thread *thread;
	struct qp_function *label;
	uint64_t time_ns;
	uint32_t depth; /* the calls that are open */
	bool is_counter;
	double value;
	const struct qp_tags *tags; /* valid only during the callback */
};

/* Events are missing: a thread's functions, or, with no thread, the scheduler's on a CPU. */
struct qp_loss {
	const struct qp_thread *thread;
	int32_t cpu;               /* QP_NO_CPU: all */
	uint64_t begin_ns, end_ns; /* the end may lie past the end of the trace */
};

/* Every member is optional. */
struct qp_observer {
	bool wants_stacks; /* qp_call.stack, which costs a look-up for each call */

	/* Of selected threads only. In on_enter, the call has no end and no times yet. */
	void (*on_enter)(void *data, const struct qp_call *call);
	void (*on_call)(void *data, const struct qp_call *call);
	/* With this beside on_call, each call goes to one of the two, and much faster. */
	void (*on_plain_calls)(void *data, const struct qp_plain_calls *calls);
	/* `calls` short calls in one, which has their summed times and no place in time. */
	void (*on_folded)(void *data, const struct qp_call *call, uint64_t calls);
	void (*on_migration)(void *data, const struct qp_migration *migration);
	void (*on_mark)(void *data, const struct qp_mark *mark);
	/* Once the next one has taken its place, so that its times are known. */
	void (*on_sample)(void *data, const struct qp_thread *thread,
			  const struct qp_sample *sample);

	/* Of all threads, since any of them can make a selected one wait. */
	void (*on_span)(void *data, const struct qp_span *span);
	/* The stack is about to change. Returns the time until which changes may be skipped. */
	uint64_t (*on_stack_snapshot)(void *data, const struct qp_stack_snapshot *snapshot);
	/* As a wait ends, or a new thread is first made ready: before the spans that hold this
	 * time. */
	void (*on_wake)(void *data, const struct qp_thread *thread, uint64_t time_ns,
			const struct qp_wait_cause *cause);
	/* Taken at a switch or a page fault, and told before the span that begins then. */
	void (*on_backtrace)(void *data, const struct qp_thread *thread,
			     const struct qp_sample *backtrace, uint64_t time_ns);
	void (*on_overhead)(void *data, const struct qp_overhead *overhead);
	/* A throttling may be told long after its end. */
	void (*on_delay)(void *data, const struct qp_delay *delay);
	void (*on_requeue)(void *data, const struct qp_requeue *requeue);
	void (*on_cpu_span)(void *data, const struct qp_cpu_span *span);
	void (*on_interrupt)(void *data, const struct qp_interrupt *interrupt);
	void (*on_loss)(void *data, const struct qp_loss *loss);
	void (*on_thread_end)(void *data, const struct qp_thread *thread);

	/* All that ends before this time has been reported, except records that came too late. */
	void (*on_progress)(void *data, uint64_t time_ns);
};
