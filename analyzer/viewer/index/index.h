/* All that the timeline draws, as lanes. Times are since the epoch. Once built, it is constant. */
#pragma once
#include "analyzer/reports/reader.h"
#include "analyzer/viewer/index/track.h"

/* Calls that would be drawn further down are left out. */
#define QP_MAX_CALL_ROWS 1024

/* docs/viewer.md has the subject and the values of each. The first four are the states. */
enum qp_lane_kind {
	QP_LANE_CALLS = QP_STATE_COUNT,
	QP_LANE_WAKES,
	QP_LANE_MIGRATIONS,
	QP_LANE_MARKS,
	QP_LANE_COUNTER,
	QP_LANE_LOST,
	QP_LANE_CPU,
	QP_LANE_INTERRUPTS,
	QP_LANE_KINDS
};

struct qp_lane {
	struct qp_track track;
	enum qp_lane_kind kind;
	uint32_t row; /* of calls: from the top. Of a counter: its name. */
};

/* The lanes of one thread or one CPU. */
struct qp_group {
	const struct qp_host_index *host;
	GPtrArray *lanes;
	uint32_t call_rows;
	int32_t tid; /* of a thread */
	/* To find a lane while the index is built. */
	struct qp_lane *by_kind[QP_LANE_KINDS];
	GPtrArray *flames;
	GHashTable *counters; /* by name; or NULL */
};

/* Subjects are numbered within their host. These make them the index's. */
struct qp_host_index {
	struct qp_index *index;
	struct qp_model *model;    /* while the index is built */
	GPtrArray *threads, *cpus; /* of struct qp_group */
	guint first_thread;
	GArray *rows; /* of guint: each function's place in the summary */
};

enum qp_index_pass {
	/* Takes little longer than a report, as it skips ever longer calls once there are many. */
	QP_INDEX_HURRIED,
	QP_INDEX_REFINED, /* every call, after a hurried pass has printed the warnings */
	QP_INDEX_AT_ONCE, /* every call */
};

struct qp_index {
	char **paths;
	char *stamp;                   /* of what was at the paths */
	struct qp_selection selection; /* borrows the reader's lists */
	struct qp_store *store;
	GPtrArray *hosts;
	GPtrArray *threads, *cpus; /* of all hosts */
	GPtrArray *names;          /* of marks, counters, interrupts and system calls */
	GHashTable *name_numbers;
	uint64_t first_ns, begin_ns, end_ns;
	char *summary;       /* JSON */
	char **spiky_labels; /* with QP_INDEX_AT_ONCE: of the functions whose slowest call stands
				out most */

	bool hurried;
	uint64_t calls, calls_before_skipping;
	uint64_t skipped_under_ns; /* 0: it has every call */
	bool too_deep;
};

/* Reads the trace. Only one thread at a time may. */
struct qp_index *qp_index_build(const struct qp_reader *reader, enum qp_index_pass pass,
				GError **error);
struct qp_index *qp_index_ref(struct qp_index *index);
void qp_index_unref(struct qp_index *index);
typedef struct qp_index qp_index;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_index, qp_index_unref)

/* Fails once the trace has been recorded again or removed: another pass would not fit. */
bool qp_index_check_current(const struct qp_index *index, GError **error);

const char *qp_lane_kind_name(enum qp_lane_kind kind);
/* A window on everything, with nothing joined. */
#define QP_WHOLE_WINDOW ((struct qp_window){ .end_ns = UINT64_MAX })

/* observer.c */
void qp_index_observe(struct qp_host_index *host);
/* The group is made if need be. */
struct qp_group *qp_host_group(struct qp_host_index *host, GPtrArray *groups, guint number);
/* Numbers the rows of calls, and finishes the tracks. */
void qp_group_finish(struct qp_group *group);
void qp_group_destroy(struct qp_group *group);

/* A counter's subjects order as its values do. */
double qp_counter_value(uint64_t subject);
