/*
 * The rows of a timeline, and the ids that a viewer sees. A viewer knows one machine, so of equal
 * ids on different hosts or in different namespaces only the first stays as it is.
 */
#pragma once
#include "analyzer/model/model.h"
#include "analyzer/model/thread.h"

enum qp_track_kind {
	QP_TRACK_CALLS,   /* of a thread */
	QP_TRACK_STATES,  /* of a thread */
	QP_TRACK_ASIDE,   /* of a thread: one side row of its calls */
	QP_TRACK_FIBER,   /* of a process */
	QP_TRACK_COUNTER, /* of a process */
	QP_TRACK_CPU,     /* of a host */
};

struct qp_track {
	enum qp_track_kind kind;
	uint64_t number;  /* from 1 */
	int32_t pid, tid; /* made up where it is no process's or thread's */
	struct qp_track_host *host;
	const struct qp_thread *thread; /* the first that used it; NULL for a CPU */
	uint64_t
		subject; /* the fiber, the side row, the CPU, or the index of the counter's label */
	bool is_described;
	struct qp_nesting *nesting; /* or NULL; see nesting.h */
};

struct qp_tracks {
	GPtrArray *hosts, *all;
	GHashTable *taken_ids, *taken_cpus;
	int32_t last_made_up_id;
};

/* One model's part. */
struct qp_track_host {
	struct qp_tracks *tracks;
	struct qp_model *model;
	GHashTable *by_subject, *ids, *cpus;
	GPtrArray *by_thread; /* the tracks of calls, by the thread's index */
};

void qp_tracks_init(struct qp_tracks *tracks);
void qp_tracks_deinit(struct qp_tracks *tracks);
struct qp_track_host *qp_tracks_add_host(struct qp_tracks *tracks, struct qp_model *model);

/* These find it or make it. */
struct qp_track *qp_track_of_thread(struct qp_track_host *host, const struct qp_thread *thread);
struct qp_track *qp_track_find(struct qp_track_host *host, enum qp_track_kind kind,
			       const struct qp_thread *thread, uint64_t subject);
/* A NULL thread is the idle task, 0. */
int32_t qp_track_tid(struct qp_track_host *host, const struct qp_thread *thread);
int32_t qp_track_cpu(struct qp_track_host *host, int32_t cpu);

/* Valid UTF-8, which the caller frees. */
char *qp_track_name(const struct qp_track *track);
/* From each track's pid to such a name. The caller destroys it. */
GHashTable *qp_tracks_name_processes(const struct qp_tracks *tracks);
