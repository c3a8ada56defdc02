/* The figures of live sessions at one moment. It never changes, so any thread may read it. */
#pragma once
#include <jansson.h>

#include "analyzer/model/model.h"

/* Times include the calls that are still open; `calls` counts those that have returned. */
struct qp_live_figures {
	uint64_t calls;
	uint64_t calls_ns;           /* the sum of those calls' durations; not for a thread */
	struct qp_times total, self; /* a thread has only `total` */
	uint64_t switches, migrations;
};

/* One function, on however many hosts. */
struct qp_live_function {
	const char *name, *module; /* the module may be NULL */
	const char *short_name;
	uint64_t open; /* calls that are open now */
	uint64_t max_ns;
	bool estimated;              /* its times come from samples */
	struct qp_live_figures sum;  /* since the following began */
	struct qp_live_figures rate; /* for each second, over about the last one */
};

struct qp_live_thread {
	const char *host, *name;
	const char *function, *short_function; /* the one that it is in, or NULL */
	int32_t pid, tid;
	enum qp_state state;
	bool ended;
	struct qp_live_figures sum, rate;
};

struct qp_session_row {
	const char *host, *name;
	const char *command; /* or NULL */
	enum qp_scheduler scheduler;
	uint64_t lost_events;
	uint64_t begin_ns, end_ns; /* of what was accounted, on its host's clock; 0 at first */
	uint64_t behind_ns;        /* how much later its events are read than they were at best */
	bool ended;
	int64_t advanced_us; /* g_get_monotonic_time() when `end_ns` last grew */
};

/* Its texts are any bytes. */
struct qp_snapshot {
	GArray *sessions, *functions, *threads; /* of the three structs, in order of appearance */
	GPtrArray *warnings;                    /* sentences */
	GStringChunk *texts;                    /* private */
};

struct qp_snapshot *qp_snapshot_create(void);
struct qp_snapshot *qp_snapshot_ref(struct qp_snapshot *snapshot);
void qp_snapshot_unref(struct qp_snapshot *snapshot); /* accepts NULL */
typedef struct qp_snapshot qp_snapshot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_snapshot, qp_snapshot_unref)

/* A copy that lasts as long as the snapshot, for whoever fills it. NULL stays NULL. */
const char *qp_snapshot_keep(struct qp_snapshot *snapshot, const char *text);

/* Whether there was a session, and all have ended. */
bool qp_snapshot_is_final(const struct qp_snapshot *snapshot);

/* As docs/top.md describes it. A new reference. */
json_t *qp_snapshot_to_json(const struct qp_snapshot *snapshot);
