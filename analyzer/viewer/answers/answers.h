/*
 * The answers to the page's requests, as JSON text that the caller frees. docs/viewer.md has the
 * keys. Its times count from the trace's start, as a JavaScript number cannot hold one since the
 * epoch.
 */
#pragma once
#include "analyzer/output/json.h"
#include "analyzer/query/periods.h"
#include "analyzer/viewer/index.h"
#include "common/containers.h"

/* Adds "schema" to an object, which it takes. */
char *qp_answer_text(json_t *object);

/* An answer that is written a piece at a time, as objects take ten times the memory of text. */
struct qp_answer {
	struct qp_json_writer json;
	char *text;
	size_t size;
};

void qp_answer_begin(struct qp_answer *answer);
/* Both return the text. The second first adds "modules" and "functions". */
char *qp_answer_end(struct qp_answer *answer);
char *qp_answer_end_with_profile(struct qp_answer *answer, const struct qp_profile *profile);

char *qp_answer_summary(const struct qp_index *index);

/* What the call tree and the arcs need of a pass. The second is a qp_prepare_model. */
struct qp_tree_sums *qp_tree_sums_create(void);
void qp_tree_sums_prepare(void *sums, struct qp_model *model);
void qp_tree_sums_destroy(struct qp_tree_sums *sums);
typedef struct qp_tree_sums qp_tree_sums;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_tree_sums, qp_tree_sums_destroy)
/* `tree` may be NULL. */
char *qp_answer_tables(const struct qp_profile *profile, const struct qp_tree_sums *tree);

/* A thread's or a CPU's lanes, and of its calls only some rows. */
struct qp_lane_choice {
	bool is_cpu;
	guint number, first_row, rows;
};

/* Calls as long as `least_call_ns` are then listed singly, and shorter ones not at all. */
struct qp_picture {
	struct qp_window window;
	const GArray *choices;
	bool lists_calls;
	uint64_t least_call_ns;
};

const char *qp_lane_kind_name(enum qp_lane_kind kind);
char *qp_answer_timeline(const struct qp_index *index, const struct qp_picture *picture);

/* The sums of `qprof migrations` and a list of them, from a pass over a selection. */
char *qp_answer_migrations(const struct qp_index *index, const struct qp_profile *profile,
			   const GPtrArray *hosts);

/* A call, cut at the bounds of a window. */
struct qp_plotted_call {
	uint64_t begin_ns, duration_ns;
	guint thread, row;
	uint64_t wholeness;
};

#define QP_SLOWEST_CALLS 3

/* Longest first. As for `qprof why`, they are incomplete only if all calls are. */
struct qp_slowest_calls {
	struct qp_plotted_call calls[QP_SLOWEST_CALLS];
	guint count;
};

struct qp_slowest_calls qp_slowest_calls_of(const struct qp_index *index, guint function);
/* Each call's duration over time, thinned to the longest in each cell of a grid. Tid 0 is any. */
char *qp_answer_durations(const struct qp_index *index, guint function, int32_t tid,
			  const struct qp_window *window);
/* The least duration that at most `calls` calls reach, and how many do. */
uint64_t qp_least_of_longest(const struct qp_index *index, uint64_t calls, uint64_t *reached);

char *qp_answer_marks(const struct qp_index *index, int32_t tid, const struct qp_window *window);

#define QP_MAX_LISTED_EVENTS 1000

/* The first marks of one name in one thread, both by the summary's numbers. */
struct qp_mark_list *qp_mark_list_create(const struct qp_index *index, uint64_t thread,
					 uint64_t name, const struct qp_window *window,
					 GError **error);
void qp_mark_list_destroy(struct qp_mark_list *list);
typedef struct qp_mark_list qp_mark_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_mark_list, qp_mark_list_destroy)
/* What a pass must read to fill it, which is nothing if it is empty, and its qp_prepare_model. */
struct qp_interval qp_mark_list_range(const struct qp_mark_list *list);
void qp_mark_list_prepare(void *data, struct qp_model *model);

/* The same for all threads and names at once, from a pass over the whole trace. */
struct qp_first_events *qp_first_events_create(void);
void qp_first_events_prepare(void *data, struct qp_model *model);
void qp_first_events_destroy(struct qp_first_events *all);
typedef struct qp_first_events qp_first_events;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_first_events, qp_first_events_destroy)

/* These return a new reference, with times since the epoch as in the commands' output. */
json_t *qp_answer_tail(const struct qp_store *store, const struct qp_row *row,
		       uint64_t slower_than_ns, GError **error);
json_t *qp_answer_event(const struct qp_mark *mark);
json_t *qp_answer_first_events(const struct qp_first_events *all);
json_t *qp_answer_events(const struct qp_mark_list *list);
json_t *qp_answer_periods(const struct qp_periods *periods);
json_t *qp_answer_source(const struct qp_store *store, const struct qp_selection *selection,
			 const struct qp_function *function, GError **error);
/* The store must have the outline plan. */
json_t *qp_answer_findings(const struct qp_store *store);
