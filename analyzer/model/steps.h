/* What one thread did, in order: the model's input from the hooks, whatever the encoding. */
#pragma once
#include <stddef.h>

#include "analyzer/model/functions.h"
#include "analyzer/model/tags.h"

enum qp_step_kind {
	QP_STEP_ENTER, /* function */
	/*
	 * function, or NULL for the innermost. Calls above it end as incomplete. One that is not
	 * on the stack was open before the recording began.
	 */
	QP_STEP_EXIT,
	QP_STEP_UNWIND,    /* `number` calls were left by a jump or an exception */
	QP_STEP_STACK,     /* stack: what is open now. It ends a gap, and starts after a stop. */
	QP_STEP_GAP,       /* events are missing from here to the next step; the time is unknown */
	QP_STEP_STOP,      /* recording paused or ended, or exec: open calls end as incomplete */
	QP_STEP_END,       /* the thread is over, and its id may be used again */
	QP_STEP_FIBER,     /* go on with the stack `value` of this process; 0 is the thread's own */
	QP_STEP_FIBER_END, /* the fiber `value`, which is not running, will not run again */
	QP_STEP_STATE,     /* `number` is an enum qp_state. Heeded with QP_SCHEDULER_SELF only. */
	QP_STEP_CPU,       /* seen on CPU `number`. Heeded with QP_SCHEDULER_SELF only. */
	QP_STEP_FOLDED,    /* folded */
	QP_STEP_MARK,      /* function: a label */
	QP_STEP_COUNTER,   /* counter */
	QP_STEP_STALL,     /* the hooks have just spent `value` ns beyond their usual cost */
	QP_STEP_EXCLUDED,  /* `value` excluded calls began since the last entry or exit */
	/* At some time before the next FIBER step, the thread goes on with the stack `value`. */
	QP_STEP_UNSEEN_SWITCH,
	QP_STEP_TAG, /* tag: of the innermost open call */
};

/* What the hooks usually take, in picoseconds; 0 if not measured. */
struct qp_hook_costs {
	uint64_t call_ps;     /* for a recorded call: half inside it, and half in its caller */
	uint64_t excluded_ps; /* for a call that is left out */
};

/* What the two events of a pair have in common: see pairs.h. */
struct qp_pair_id {
	uint32_t rule; /* never 0 */
	bool has_key;
	uint64_t key;
};

#define QP_UNKNOWN_INHERITANCE UINT32_MAX

struct qp_step_stack {
	uint32_t depth;
	uint32_t intact; /* the outermost calls known to have lasted through the gap, if any */
	uint32_t listed; /* how many of the innermost calls `functions` names, outermost first */
	struct qp_function *const *functions;
	uint32_t inherited; /* the outermost calls that came from a fork, or QP_UNKNOWN_INHERITANCE
			     */
};

/* Calls of one function, below the innermost open call, that were too short to record singly. */
struct qp_step_folded {
	struct qp_function *function;
	uint64_t calls, sum_ns, min_ns, max_ns;
	uint64_t total_ns; /* as sum_ns, less the calls nested in another of these */
	uint64_t self_ns;
	uint64_t excluded, callees; /* the calls that these made themselves, of each kind */
};

struct qp_step_counter {
	struct qp_function *label;
	double value;
};

struct qp_step {
	uint64_t time_ns; /* one that lies before the thread's present is moved up to it */
	enum qp_step_kind kind;
	uint32_t number;
	union {
		struct qp_function *function;
		uint64_t value;
		/* These must stay valid until the reader is next called. */
		const struct qp_step_stack *stack;
		const struct qp_step_folded *folded;
		const struct qp_step_counter *counter;
		const struct qp_tag *tag;
	};
};

/*
 * A run of steps that is decoded only when the model gets to it, so that it passes through the
 * cache once. One thread's readers are read to their end in the order of their records.
 */
struct qp_step_reader {
	/* Returns how many steps it wrote, and 0 at the end. `capacity` is at least 64. */
	size_t (*read)(struct qp_step_reader *reader, struct qp_step *steps, size_t capacity);
	void (*destroy)(struct qp_step_reader *reader);
};
