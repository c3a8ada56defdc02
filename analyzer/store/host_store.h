/*
 * The timeline of one host: what each thread and CPU did, and when. It observes one model, and is
 * constant once that has finished. Its items name threads, functions and stacks of that model,
 * which must outlive every reading. Its memory grows with the threads and the stacks, and by a
 * fiftieth of what it spills to a file.
 */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/model/observer.h"
#include "analyzer/store/lane.h"

/* Calls that would be drawn further down are left out of the drawing. */
#define QP_MAX_CALL_ROWS 1024

/* What is kept beside the states, the CPUs' occupants, the interrupts and the migrations. */
struct qp_store_plan {
	/*
	 * Each thread's stack over time, if not 0. It is exact until the thread has made this many
	 * changes in quick succession, and is then looked at every `sampling_ns`.
	 */
	uint32_t exact_changes;
	uint64_t sampling_ns;
	bool lists_calls;       /* for qp_host_store_visit_calls(), and the counts of calls */
	bool draws;             /* levels of detail, and the lanes that only pictures need */
	bool skips_short_calls; /* ever longer ones once there are many, which keeps it quick */
	/* The calls that lie within this time are only counted. */
	struct qp_interval unlisted;
	/*
	 * If set, stacks are right only in these intervals, which are in order and lie apart. The
	 * functions' figures then lack calls.
	 */
	const GArray *windows;
	/* If set, it is asked once for each function whether to log its calls: see call_log.h. */
	bool (*logs)(const void *logs_data, const struct qp_function *function);
	const void *logs_data;
	bool omits_schedule; /* so it explains nothing, and is as quick to make as a report */
	/* If set, it may add an observer, and hosts are read one after the other. */
	void (*prepare)(void *unused, struct qp_model *model);
};

/* docs/viewer.md has the subject of each that is drawn. The first four are the states. */
enum qp_lane_kind {
	QP_LANE_CALLS = QP_STATE_COUNT,
	QP_LANE_WAKES,
	QP_LANE_MIGRATIONS,
	QP_LANE_MARKS,
	QP_LANE_COUNTER,
	QP_LANE_LOST,
	QP_LANE_CPU,
	QP_LANE_INTERRUPTS,
	QP_LANE_FAULTS, /* these three are in the order of enum qp_delay_kind */
	QP_LANE_KERNEL,
	QP_LANE_THROTTLES,
	QP_DRAWN_LANE_KINDS,
	QP_LANE_IDLE = QP_DRAWN_LANE_KINDS,
	QP_LANE_STACKS,
	QP_LANE_QUEUES,
	QP_LANE_STALLS,
	QP_LANE_DOUBTS, /* ready time that may have been throttling, and is not drawn as such */
};

/* The lanes of one thread or one CPU. */
struct qp_group {
	GSList *lanes; /* of struct qp_lane */
	uint32_t call_rows;
	/* Private to the modules that fill it. */
	struct qp_stack_sampler *sampler;
	GSList *flames;
	GHashTable *counters;
};

struct qp_host_store {
	struct qp_model *model;
	struct qp_store_plan plan;
	struct qp_spill *spill;
	GArray *threads, *cpus; /* of struct qp_group, by index; they may be short */
	GPtrArray *names;       /* of system calls, interrupts, marks and counters */
	GPtrArray *stacks;      /* those that items name, by index plus one */

	uint64_t kept_calls, stack_changes;
	uint64_t skipped_under_ns; /* it has every call that is at least this long */
	bool too_deep;             /* for QP_MAX_CALL_ROWS */

	/* Private. */
	GHashTable *name_numbers;
	struct qp_call_list *call_list;
	struct qp_call_log *call_log;
};

/* Call it before the model's first record. */
struct qp_host_store *qp_host_store_create(struct qp_model *model,
					   const struct qp_store_plan *plan);
void qp_host_store_destroy(struct qp_host_store *store);
/* Call it once the model has finished. It fails if the spill file could not be written. */
bool qp_host_store_finish(struct qp_host_store *store, GError **error);

/* `groups` is the store's threads or CPUs. One that it lacks is empty. */
const struct qp_group *qp_groups_at(const GArray *groups, guint number);
/* NULL if the group has no such lane. */
const struct qp_lane *qp_group_lane(const struct qp_group *group, enum qp_lane_kind kind);

/* The place in `names` of one of them. */
guint qp_host_store_find_name(const struct qp_host_store *store, const char *name);

/* The rest is for the modules of the store. */

/* The group is made if need be, and is valid until the next is. */
struct qp_group *qp_groups_make(GArray *groups, guint number);
struct qp_lane *qp_group_add_lane(struct qp_host_store *store, struct qp_group *group,
				  enum qp_lane_kind kind, uint32_t row);
void qp_group_add_item(struct qp_host_store *store, struct qp_group *group, enum qp_lane_kind kind,
		       struct qp_item item);
/* The place in `names` of a text that lasts, and in `stacks` of a stack. NULL is 0. */
uint64_t qp_host_store_name_number(struct qp_host_store *store, const char *name);
uint64_t qp_host_store_stack_number(struct qp_host_store *store, const struct qp_stack *stack);
