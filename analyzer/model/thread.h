/* One life of one thread, as reports and observers see it. It lasts as long as the model. */
#pragma once
#include "analyzer/model/durations.h"
#include "analyzer/model/records.h"
#include "analyzer/model/stacks.h"

struct qp_thread {
	uint32_t index;   /* dense, from 0 */
	uint32_t serial;  /* unlike that of any other thread, of any model */
	int32_t pid, tid; /* the scheduler's ids if it was joined to them; pid is 0 if not known */
	uint64_t pid_ns;  /* 0, or the namespace of a thread that could not be joined */
	int32_t parent_pid;      /* of the thread that started it; 0 if that was not seen */
	char name[QP_NAME_SIZE]; /* any bytes */
	bool selected;
	bool has_calls;
	bool has_user_marks;
	bool sampled, has_backtraces;
	bool scheduled; /* the scheduler's records name it */
	bool watched;   /* the recorder found it there, as at an attach */
	bool attached;  /* its hooks know nothing of the calls that were open at the attach */

	uint64_t begin_ns, end_ns; /* end_ns is set once it has ended */
	bool ended;
	struct qp_times times; /* up to its last change of state */
	/* Its time inside recorded calls, and the times of its first and last entry or exit. */
	struct qp_times in_calls;
	uint64_t first_call_ns, last_call_ns;
	/* The time of the suspensions that have ended, and when the present one began, or 0. */
	uint64_t suspended_ns, suspended_since_ns;
	uint64_t unseen_switch_ns; /* its last step before it went to QP_UNKNOWN_FIBER */
	uint64_t switches;         /* times that it left a CPU */
	uint64_t migrations;
	struct qp_faults faults;
	uint64_t calls;    /* complete and folded ones */
	uint64_t hooks_ps; /* the hooks' estimated usual cost so far */
	/* From each wake-up, or from the deadline of the timer that made it, to the switch-in. */
	struct qp_durations wakeup_latencies;

	enum qp_state state;
	int32_t cpu;      /* where it last ran, or QP_NO_CPU */
	int32_t priority; /* see qp_record, or QP_NO_PRIORITY */
	enum qp_policy policy;

	/* The calls that were open when its recording stopped, if any. */
	const struct qp_stack *last_stack;
	struct {
		bool is_known; /* its process ended while this thread was alive */
		bool at_fault; /* it is known to have caused the signal */
		int32_t signal, status;
	} process_end;
};

/* Whether reports list it. */
static inline bool qp_thread_is_listed(const struct qp_thread *thread)
{
	return thread->selected && (thread->scheduled || thread->watched || thread->has_calls ||
				    thread->has_user_marks || thread->sampled);
}

/* Its open calls or, with none, its latest sample. In an observer, right only for the threads that
 * the callback names. */
const struct qp_stack *qp_thread_stack(const struct qp_thread *thread);
/* Whether that stack is a sample's. */
bool qp_thread_stack_is_estimated(const struct qp_thread *thread);
/* What a thread runs around a switch of stacks whose time is not known. It has no calls. */
#define QP_UNKNOWN_FIBER UINT64_MAX
/* The fiber that those calls are on; 0 is its own stack. */
uint64_t qp_thread_fiber(const struct qp_thread *thread);
