/*
 * Explains where a thread's time went. Follows each wait to the thread that ended it, and on
 * through that thread's own waits. The causes always add up to the time that was explained.
 */
#pragma once
#include "analyzer/query/thread_set.h"
#include "analyzer/query/walk.h"

#define QP_MAX_SEGMENTS 1000
/* With more causes, those with less than one such part of the time join their callers. */
#define QP_MANY_CAUSES 1000
/* With more threads in the chains, those of one name count as one from then on. */
#define QP_MANY_THREADS 200

/* All the time that one thread spent in one way at one place, for the same waiters. */
struct qp_link {
	/* The QP_CAUSE_WAIT that this explains; NULL for the thread that was asked about. */
	struct qp_link *waiter;
	struct qp_blame blame;

	/* The waiter that outranks the thread that had the CPU, if this is a priority inversion. */
	const struct qp_link *inverted;
	bool with_callees; /* the blamed stack stands for deeper ones too */
	uint32_t depth;    /* waiters above it */
	uint64_t ns;
	uint64_t stretches, last_end_ns;
	struct qp_faults faults;
	/* If not empty, its threads stand for all of their names, and these are the blamed ones. */
	struct qp_thread_set namesakes;
	GPtrArray *links; /* of a QP_CAUSE_WAIT, longest first; their times add up to its own */
};

/*
 * The ends of chains that blame the same function in the same way, by whatever path it was called.
 * Threads that have one name and no stacks, such as the compilers of a build, are one cause too,
 * and so are all threads of one name if there are very many.
 */
struct qp_cause {
	enum qp_cause_kind kind;
	const struct qp_thread *thread; /* that of the longest link, as is the stack */
	const struct qp_stack *stack;
	const char *syscall, *device;
	const struct qp_cpu_limit *limit;
	bool is_stall, estimated, time_is_estimated;

	uint64_t ns, inverted_ns;
	struct qp_faults faults;
	guint threads;
	bool with_callees;
	const struct qp_link *longest;
};

struct qp_segment {
	struct qp_interval during;
	const struct qp_link *link;
	const struct qp_thread *thread, *other; /* for which the link's stand */
};

/* It points into the store's model, and not into the store. */
struct qp_explanation {
	uint64_t wall_ns;
	uint64_t ns_by_kind[QP_CAUSE_KIND_COUNT];
	enum qp_cause_kind largest_kind;
	GPtrArray *links;  /* of the thread that was asked about, longest first */
	GPtrArray *causes; /* longest first; they add up to wall_ns */
	GArray *segments;  /* the longest QP_MAX_SEGMENTS, by depth and time */
	/* The longest inverted link, if inversions took a tenth of the time or more; else NULL. */
	const struct qp_link *inversion;
	uint64_t inverted_ns;
	bool has_many_threads;
	/* If not 0, a busy thread's stack was looked at only this often. */
	uint64_t sampled_every_ns;
	GPtrArray *all_links; /* a waiter comes before its links */
};

struct qp_blame_sum;

/* Adds to `into`, so that many intervals can share one sum. */
void qp_explain(const struct qp_host_store *store, const struct qp_thread *thread, uint64_t fiber,
		struct qp_interval during, struct qp_blame_sum *into);

/* The same through a cursor, whose cache makes a run of intervals in order of time quick. */
void qp_explain_through(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
			uint64_t fiber, struct qp_interval during, struct qp_blame_sum *into);

struct qp_blame_sum *qp_blame_sum_create(void);
/* Frees the sum. */
struct qp_explanation *qp_blame_sum_finish(struct qp_blame_sum *sum);

/*
 * A copy with fewer links, for people. A stack that did not sleep, and has less than `least_ns`,
 * joins its caller. Preemptions by the same code, or by threads of one name, join each other.
 */
struct qp_explanation *qp_explanation_coarsen(const struct qp_explanation *fine, uint64_t least_ns);
void qp_explanation_destroy(struct qp_explanation *explanation);
typedef struct qp_explanation qp_explanation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_explanation, qp_explanation_destroy)
