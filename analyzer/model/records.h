/* The model's input: plain records, the same from every trace dialect. */
#pragma once
#include "analyzer/model/delays.h"
#include "analyzer/model/samples.h"
#include "analyzer/model/steps.h"

#define QP_NAME_SIZE 64
#define QP_MAX_CPUS 8192
#define QP_NO_CPU (-1)
#define QP_NO_PRIORITY INT32_MAX
#define QP_DEADLINE_PRIORITY (-101)

/* The kernel's SCHED_* numbers, plus one. */
enum qp_policy {
	QP_POLICY_UNKNOWN,
	QP_POLICY_OTHER,
	QP_POLICY_FIFO,
	QP_POLICY_RR,
	QP_POLICY_BATCH,
	QP_POLICY_IDLE = 6,
	QP_POLICY_DEADLINE,
	QP_POLICY_EXT,
	QP_POLICY_COUNT
};

/*
 * A thread as its reporter knows it. Ids of another PID namespace than the scheduler's are joined
 * through QP_RECORD_ALIAS or else through the record's CPU, so give a CPU only if the thread was
 * on it at the record's time. With no tid, it is whoever runs on that CPU.
 */
struct qp_thread_id {
	int32_t pid, tid; /* 0: not known. In a switch or a wake-up, tid 0 is the idle task. */
	uint64_t pid_ns;  /* the namespace's inode; 0: the scheduler's own */
};

enum qp_context {
	QP_CONTEXT_UNKNOWN, /* the model works it out from the interrupt records */
	QP_CONTEXT_THREAD,
	QP_CONTEXT_IRQ,     /* number: the line, or -1 */
	QP_CONTEXT_SOFTIRQ, /* number: the kernel's vector, or -1 */
	QP_CONTEXT_TIMER,   /* the timer interrupt, or an expiring timer */
	QP_CONTEXT_IPI,
};

enum qp_switch_reason {
	QP_SWITCH_RUNNABLE,
	QP_SWITCH_SLEEP,
	QP_SWITCH_UNINTERRUPTIBLE,
	QP_SWITCH_DEAD,
};

enum qp_wake_stage {
	QP_WAKE_WAKING, /* on the waker's CPU */
	QP_WAKE_WAKEUP, /* on either CPU */
	QP_WAKE_NEW,
};

enum qp_record_kind {
	/* A sched_switch is a SWITCH_OUT and then a SWITCH_IN, with one time. */
	QP_RECORD_SWITCH_OUT, /* switched */
	QP_RECORD_SWITCH_IN,  /* switched.priority */
	QP_RECORD_WAKE,       /* wake; `thread` is the one woken */
	QP_RECORD_MIGRATE,    /* migrate; `cpu` is where it was decided */
	QP_RECORD_FORK,       /* `thread` is the new one */
	QP_RECORD_EXEC,       /* old_tid */
	QP_RECORD_EXIT,       /* the thread is gone after its last switch */
	QP_RECORD_DESCRIBE,   /* only the thread's pid, name and policy */
	QP_RECORD_NAME,       /* a name that the program chose: the kernel's does not replace it */
	QP_RECORD_ALIAS,      /* alias: the thread's ids in another namespace */
	QP_RECORD_STATE,      /* found: the thread as seen from outside */
	QP_RECORD_INTERRUPT_ENTER, /* interrupt; no thread */
	QP_RECORD_INTERRUPT_EXIT,  /* interrupt; no thread */
	QP_RECORD_SYSCALL_ENTER,   /* syscall, futex */
	QP_RECORD_SYSCALL_EXIT,    /* is_timed */
	QP_RECORD_SCHEDULER_GAP,   /* until_ns: `cpu`, or every CPU, lacks events until then */
	QP_RECORD_FUNCTION_GAP,    /* until_ns: any thread may lack QP_RECORD_STEP records */
	QP_RECORD_STEP,            /* single */
	QP_RECORD_STEPS, /* reader, which the model then owns; the time of its first step */
	/* sample, which the model then owns. NULL ends the thread's, or with no tid everyone's. */
	QP_RECORD_SAMPLE,
	QP_RECORD_PROCESS_END, /* process_end; thread.tid, if not 0, is the thread at fault */
	/* sample, which the model then owns: the thread's stack in other records of this time. */
	QP_RECORD_BACKTRACE,
	QP_RECORD_USER_EVENT,    /* user_event, whose tags the model then owns */
	QP_RECORD_USER_GAP,      /* until_ns: `cpu` lacks such records until then */
	QP_RECORD_FAULT,         /* fault, at its end */
	QP_RECORD_KERNEL_TICK,   /* tick: a timer found the thread in a system call */
	QP_RECORD_THROTTLE,      /* throttle.limit keeps the thread, which is ready, from running */
	QP_RECORD_LIMIT,         /* throttle, for the process thread.pid or for real time */
	QP_RECORD_SOFTIRQ_RAISE, /* interrupt.number; no thread */
};

/* What one of the program's own tracepoints stands for. */
struct qp_user_event {
	enum qp_user_event_kind {
		QP_USER_MARK,
		QP_USER_BEGIN,
		QP_USER_END
	} kind;
	struct qp_pair_id pair; /* not for a mark */
	struct qp_function *label;
	struct qp_tags *tags;
};

#define QP_SIGNAL_UNKNOWN (-1)

struct qp_record {
	uint64_t time_ns;
	enum qp_record_kind kind;
	int32_t cpu;
	struct qp_thread_id thread;
	const char *name; /* the thread's, or NULL; it is copied */
	union {
		/* First and largest, so that an initializer zeroes all of the others. */
		struct {
			struct qp_cpu_limit limit;
			uint64_t throttled_ns; /* since the previous record, summed over CPUs */
		} throttle;
		struct {
			enum qp_switch_reason reason;
			int32_t priority; /* as LTTng: 20 is nice 0, real-time is negative */
			/* In a switch-in with no wake-up: the end of the wait was one of these. */
			uint64_t ready_ns, unknown_ns;
		} switched;
		struct {
			enum qp_wake_stage stage;
			enum qp_context context;
			bool names_waker;  /* the event itself says who was on the CPU */
			int32_t waker_tid; /* 0: the idle task */
			uint64_t late_ns;  /* since the deadline of the timer that woke it */
		} wake;
		struct {
			int32_t from_cpu, to_cpu;
		} migrate;
		struct {
			enum qp_context context;
			int32_t number;
			const char *name; /* interned, or NULL */
		} interrupt;
		struct {
			/* Its time is the record's, and it has no payload but `counter_value`. */
			enum qp_step_kind kind;
			uint32_t number;
			/* Calls open before the step, plus one, to repair a stack; or 0. */
			uint32_t depth_plus_one;
			union {
				struct qp_function *function;
				uint64_t value;
				struct qp_tags *tags; /* of QP_STEP_TAG; the model then owns them */
			};
			double counter_value;
		} single;
		struct {
			int32_t signal; /* 0 for an exit; QP_SIGNAL_UNKNOWN for any abrupt end */
			int32_t status;
		} process_end;
		struct qp_user_event user_event;
		struct qp_thread_id alias;
		struct qp_step_reader *reader;
		struct qp_sample *sample;
		struct {
			const char *syscall; /* its name, interned */
			struct {
				uint64_t address; /* 0 in any other call, and if not told */
				uint32_t operation, value;
			} futex;
			bool is_timed; /* the entry and the exit are at their true times */
		};
		struct {
			uint64_t ns;
			struct qp_faults counted; /* nothing for the part before a switch */
		} fault;
		struct {
			uint64_t ns; /* that it stands for */
			const char *syscall;
			bool continues; /* the previous one found it in the same call */
		} tick;
		enum qp_policy policy;
		struct {
			enum qp_state state; /* heeded while the thread's is unknown */
			bool attached;       /* its hooks began to record while it was running */
		} found;
		int32_t old_tid;
		uint64_t until_ns;
	};
};
