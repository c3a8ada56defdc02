/* What every thread and CPU of one model did during a stretch of time, kept for looking back. */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/reports/waits/ending.h"

#define QP_MAX_HISTORY (1U << 21)

/* Each entry begins with one. A list's entries are in order and do not overlap. */
struct qp_interval {
	uint64_t begin_ns, end_ns;
};

struct qp_past_span {
	struct qp_interval during;
	enum qp_state state;
	int32_t cpu; /* where it ran; if ready, the queue that it was in at the end */
	int32_t priority;
	const struct qp_stack *stack;
	const char *syscall;
	struct qp_ending ending; /* if blocked; if it is a new thread's first, who started it */
};

struct qp_past_stack {
	struct qp_interval during;
	const struct qp_stack *stack;
	uint64_t fiber;
};

/* The queue that a ready thread was taken from at the interval's end. It has no beginning. */
struct qp_past_queue {
	struct qp_interval during;
	int32_t cpu;
};

struct qp_past_occupant {
	struct qp_interval during;
	const struct qp_thread *thread; /* NULL: idle */
	int32_t priority;
};

struct qp_past_interrupt {
	struct qp_interval during;
	const char *text;
};

/* Each list may be NULL. */
struct qp_thread_past {
	GArray *spans, *stacks, *queues;
	uint64_t glimpses;
	bool is_told; /* a span reached past the stretch */
};

struct qp_cpu_past {
	GArray *occupants, *interrupts;
};

struct qp_history {
	struct qp_model *model;
	struct qp_interval range; /* it ends earlier than asked if the history is full */
	bool is_full;
	/* If not 0, a busy thread's stack was looked at only this often. */
	uint64_t sampled_every_ns;
	size_t entries;
	GArray *threads, *cpus; /* private */
};

/* Before the model's first record. The history must outlive the reading. */
struct qp_history *qp_history_observe(struct qp_model *model, uint64_t begin_ns, uint64_t end_ns);
void qp_history_destroy(struct qp_history *history);

const struct qp_thread_past *qp_history_of_thread(const struct qp_history *history,
						  const struct qp_thread *thread);
const struct qp_cpu_past *qp_history_of_cpu(const struct qp_history *history, int32_t cpu);

/*
 * Cuts the first piece off an interval that is not empty: as much as one entry covers, or none
 * does. Returns that entry, or NULL.
 */
const void *qp_history_cut(const GArray *list, struct qp_interval *rest, struct qp_interval *piece);
