/*
 * The open calls of one thread or fiber, and the accounting of each as it ends.
 *
 * Most calls begin and end in one state, so a frame starts with a begin time only. A change of
 * state "settles" the frames that are new since the last one, by giving them times for each state.
 */
#pragma once
#include "analyzer/model/observers.h"
#include "analyzer/model/recent_states.h"

#define QP_MAX_DEPTH 1000000

/* A reading of a call stack's own clocks, which only ever grow. */
struct qp_reading {
	uint64_t time_ns;
	struct qp_times times;
	uint64_t migrations;
	uint64_t stalled_ns;
};

/* One function on one call stack. */
struct qp_activity {
	uint32_t open;
	uint64_t epoch;
	/* Counted in this epoch. An exit with no entry covers these calls and counts the rest. */
	struct qp_times counted;
	uint64_t counted_migrations;
	/* A gap ended its outermost call, which a later exit with no entry takes up again. */
	bool was_cut;
	struct qp_reading cut;
};

struct qp_frame {
	struct qp_function *function;
	struct qp_activity *activity;
	uint64_t begin_ns;
	uint64_t unsettled_self_ns;
	uint64_t hooks_before_ps;     /* the stack's hooks_ps as the call began */
	const struct qp_stack *stack; /* NULL until asked for */
	/* Settled frames only. */
	bool incomplete;
	struct qp_reading entry;
	struct qp_times self;
	struct qp_tags *tags; /* owned */
	struct qp_open_pair {
		struct qp_pair_id id; /* its rule is 0 if the call came from the hooks */
		int32_t cpu;          /* of its first event */
		bool outlived_pair;
	} pair;
};

struct qp_callstack {
	/* frames[0] stands for whatever is below the recorded calls; frames[depth] is innermost. */
	struct qp_frame *frames;
	uint32_t depth, capacity;
	uint32_t settled;   /* the frames up to this depth have times for each state */
	uint32_t unseen;    /* calls known to be open below frames[1] */
	uint32_t inherited; /* how many of the outermost calls, unseen ones too, came from a fork */
	uint32_t too_deep;  /* calls open above QP_MAX_DEPTH */
	/* See dropped.h. For each call that the hooks have open, whether it is left out here. */
	GByteArray *levels;
	uint32_t dropped_levels;
	/* See pairs.h. How many frames are pairs, and when the last call of each side row ended. */
	uint32_t pairs;
	GArray *side_rows;

	uint64_t now_ns;
	uint64_t stepped_ns; /* of the last entry, exit or the like */
	uint64_t hooks_ps;   /* the hooks' estimated usual cost so far */
	enum qp_state state;
	struct qp_reading settled_at;

	uint64_t state_since_ns;
	struct qp_recent_states *recent; /* NULL until the stack is in another state than running */

	enum {
		QP_CALLSTACK_STOPPED,
		QP_CALLSTACK_LIVE,
		QP_CALLSTACK_IN_GAP
	} phase;
	uint64_t gap_migrations;
	/* The last gap, from the step before it. A wait for the recorder is recorded just after
	 * one. */
	uint64_t gap_after_ns, gap_until_ns;
	/* An epoch is a stretch with no missing event. */
	uint64_t epoch;
	struct qp_reading epoch_start;
	GHashTable *activities; /* function to activity */

	struct qp_thread *thread; /* that runs it, or last did */
	uint64_t fiber;
	bool estimated; /* its calls come from samples */
	bool silent;    /* observers get the thread's recorded calls instead */
	struct qp_callstack_context *context;
};

/* Shared by the call stacks of a model. */
struct qp_callstack_context {
	struct qp_observers *observers;
	struct qp_stacks *stacks;
	struct qp_functions *functions;
	const struct qp_hook_costs *costs;
	struct qp_function below;         /* the function of every frames[0] */
	const struct qp_stack *backtrace; /* of the call that is being entered, or NULL */
	uint64_t epochs;
	bool met_depth_limit, met_tag_limit, met_pair_limit;
};

struct qp_callstack *qp_callstack_create(struct qp_callstack_context *context,
					 struct qp_thread *thread, uint64_t fiber);
void qp_callstack_destroy(struct qp_callstack *callstack);

/* Applies leading ENTER and EXIT steps, up to `until_ns`, and returns how many. */
size_t qp_callstack_run(struct qp_callstack *callstack, const struct qp_step *steps, size_t count,
			uint64_t until_ns);

void qp_callstack_set_state(struct qp_callstack *callstack, enum qp_state state, uint64_t time_ns);
/* The time that it was given since its last entry or exit becomes unknown. */
void qp_callstack_forget_recent_states(struct qp_callstack *callstack);
void qp_callstack_count_migration(struct qp_callstack *callstack, uint64_t time_ns);

void qp_callstack_unwind(struct qp_callstack *callstack, uint32_t count, uint64_t time_ns);
void qp_callstack_fold(struct qp_callstack *callstack, const struct qp_step_folded *folded,
		       uint64_t time_ns);
void qp_callstack_stall(struct qp_callstack *callstack, uint64_t stalled_ns, uint64_t time_ns);
void qp_callstack_exclude(struct qp_callstack *callstack, uint64_t calls, uint64_t time_ns);
void qp_callstack_count_dropped(struct qp_callstack *callstack, uint64_t calls, uint64_t time_ns);
/* Puts it on the innermost call, if that is known. False if the call has no room for it. */
bool qp_callstack_tag(struct qp_callstack *callstack, const struct qp_tag *tag);
/* Brings it up to this time, out of a gap or a stop if it is in one. */
void qp_callstack_go_live(struct qp_callstack *callstack, uint64_t time_ns);
void qp_callstack_begin_gap(struct qp_callstack *callstack, uint64_t time_ns);
void qp_callstack_match(struct qp_callstack *callstack, const struct qp_step_stack *actual,
			uint64_t time_ns);
void qp_callstack_stop(struct qp_callstack *callstack, uint64_t time_ns);
/* Forgets the past: open calls begin again now, as incomplete ones. */
void qp_callstack_restart(struct qp_callstack *callstack, uint64_t time_ns);

const struct qp_stack *qp_callstack_stack(struct qp_callstack *callstack);

/* What each open call has so far, as if it ended at this time. Changes no figure. */
void qp_callstack_visit_open(struct qp_callstack *callstack, uint64_t time_ns,
			     void (*visit)(void *data, const struct qp_call *call), void *data);
