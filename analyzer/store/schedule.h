/*
 * The scheduler's side of the timeline: each thread's states, queues, migrations and delays, and
 * each CPU's occupants and interrupts. This module alone knows how they are packed into items.
 *
 * Each qp_cut_*() shortens `piece` to its first part in which the answer is one and the same. It
 * returns false if the trace shows nothing there.
 */
#pragma once
#include "analyzer/store/host_store.h"

/* A stretch of one thread in one state. */
struct qp_stored_span {
	struct qp_interval during;
	enum qp_state state;
	int32_t cpu; /* where it ran; if ready, the queue that it was in at the end */
	int32_t priority;
	enum qp_policy policy;
	uint64_t lock;
	const struct qp_stack *stack; /* where it waited */
	const char *syscall;
	bool stack_is_estimated, stack_is_backtrace, uninterruptible;
	struct qp_wait_cause cause; /* if blocked; in a new thread's first span, who started it */
};

struct qp_occupant {
	const struct qp_thread *thread; /* NULL: idle */
	int32_t priority;
	enum qp_policy policy;
};

/* A store, and the cache for one query's look-ups. */
struct qp_store_cursor {
	const struct qp_host_store *store;
	struct qp_page_cache *cache;
};

void qp_schedule_observe(struct qp_host_store *store);

/* The item of a thread's or a CPU's lane, or NULL: see qp_series_cut(). */
const struct qp_item *qp_cut_lane(const struct qp_store_cursor *cursor, const GArray *groups,
				  guint number, enum qp_lane_kind kind, struct qp_interval *piece);

bool qp_cut_span(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		 struct qp_interval *piece, struct qp_stored_span *span);
/* The CPU in whose queue the thread of a ready span was. */
int32_t qp_cut_queue(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		     const struct qp_stored_span *span, struct qp_interval *piece);
/* Whether the thread was held up in one of qprof's hooks. */
bool qp_cut_stall(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  struct qp_interval *piece);
bool qp_cut_delay(const struct qp_store_cursor *cursor, const struct qp_thread *thread,
		  enum qp_delay_kind kind, struct qp_interval *piece, struct qp_delay *delay);
bool qp_cut_occupant(const struct qp_store_cursor *cursor, int32_t cpu, struct qp_interval *piece,
		     struct qp_occupant *occupant);
bool qp_cut_interrupt(const struct qp_store_cursor *cursor, int32_t cpu, struct qp_interval *piece,
		      const char **label);

/* For an item of a state's lane, a lane of migrations or one of delays. None may be a run. */
struct qp_stored_span qp_span_of_item(const struct qp_host_store *store, enum qp_state state,
				      const struct qp_item *item);
struct qp_migration qp_migration_of_item(const struct qp_host_store *store,
					 const struct qp_thread *thread,
					 const struct qp_item *item);
struct qp_delay qp_delay_of_item(const struct qp_host_store *store, const struct qp_thread *thread,
				 enum qp_delay_kind kind, const struct qp_item *item);
