/* Follows a thread's waits through a history, until each nanosecond has a cause. */
#pragma once
#include "analyzer/reports/waits/history.h"

#define QP_MAX_SEGMENTS 1000
/* With more causes, those with less than one such part of the time join their callers. */
#define QP_MANY_CAUSES 1000

/* All the time that one thread spent in one way at one place, for the same waiters. */
struct qp_link {
	struct qp_link
		*waiter; /* the QP_CAUSE_WAIT that this explains; NULL for the call's thread */
	enum qp_cause_kind kind;
	enum qp_state state;
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	/* Who ended the wait, or had the CPU; else NULL. See qp_ending for QP_CAUSE_BLOCKED. */
	const struct qp_thread *other;
	const struct qp_stack *other_stack;
	const char *syscall, *device; /* or NULL */
	int32_t cpu;                  /* that it waited for, or QP_NO_CPU */
	int32_t priority, other_priority;

	/* The waiter that outranks the thread that had the CPU, if this is a priority inversion. */
	const struct qp_link *inverted;
	bool with_callees;     /* the blamed stack stands for deeper ones too */
	guint other_namesakes; /* more threads of that name that `other` stands for */
	uint32_t depth;        /* waiters above it */
	uint64_t ns;
	uint64_t stretches, last_end_ns;
	GPtrArray *links; /* of a QP_CAUSE_WAIT, longest first; their times add up to its own */
};

/* The ends of chains that blame the same code in the same way. */
struct qp_cause {
	enum qp_cause_kind kind;
	const struct qp_thread *thread;
	const struct qp_stack *stack;
	const char *syscall, *device;

	uint64_t ns, inverted_ns;
	bool with_callees;
	const struct qp_link *longest;
};

struct qp_segment {
	struct qp_interval during;
	const struct qp_link *link;
};

struct qp_explanation {
	uint64_t wall_ns;
	GPtrArray *links;  /* of the call's own thread, longest first */
	GPtrArray *causes; /* longest first; they add up to wall_ns */
	GArray *segments;  /* the longest QP_MAX_SEGMENTS, by depth and time */
	/* The longest inverted link, if inversions took a tenth of the time or more; else NULL. */
	const struct qp_link *inversion;
	uint64_t inverted_ns;
	GPtrArray *all_links; /* private */
};

/* The result points into the history's model, and not into the history. */
struct qp_explanation *qp_explain(const struct qp_history *history, const struct qp_thread *thread,
				  uint64_t fiber, struct qp_interval during);
/* A copy in which a stack that did not sleep, and has less than `least_ns`, joins its caller. */
struct qp_explanation *qp_explanation_join_callees(const struct qp_explanation *fine,
						   uint64_t least_ns);
/*
 * The same for people, with no segments. Preemptions by the same code, or by threads of one name,
 * join each other too, and a cause stands for all stacks with its innermost function.
 */
struct qp_explanation *qp_explanation_coarsen(const struct qp_explanation *fine, uint64_t least_ns);
void qp_explanation_destroy(struct qp_explanation *explanation);
typedef struct qp_explanation qp_explanation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_explanation, qp_explanation_destroy)
