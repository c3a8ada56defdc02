/* Turns what the models report into slices on tracks, for the formats that are written at once. */
#pragma once
#include "analyzer/model/observer.h"
#include "analyzer/output/exports/format.h"
#include "analyzer/output/exports/tracks.h"

#define QP_MAX_DETAILS 8

/* Each text exists once. */
struct qp_slice_name {
	uint64_t number; /* from 1 */
	char *text;      /* valid UTF-8 */
	char *encoded;   /* the writer's, from malloc(); NULL before its first use */
};

/* A slice, or an instant at `begin_ns`. */
struct qp_slice {
	const struct qp_track *track;
	const char *category;
	struct qp_slice_name *name;
	uint64_t begin_ns, end_ns;
	unsigned detail_count;
	struct qp_detail {
		const char *key; /* a constant that needs no quoting */
		int64_t value;
	} details[QP_MAX_DETAILS];
	const struct qp_tags *tags; /* they go beside the details, as one named "tags" */
};

struct qp_timeline_writer {
	void *(*create)(FILE *out, const struct qp_tracks *tracks);
	void (*finish)(void *writer);
	void (*destroy)(void *writer);

	void (*end)(void *writer, const struct qp_slice *slice);
	void (*instant)(void *writer, const struct qp_slice *instant);
	void (*count)(void *writer, const struct qp_slice *instant, double value);

	/* The rest is optional. A track is described before its first use. */
	void (*describe)(void *writer, const struct qp_track *track);
	/* Outermost first; the slice has no end and no details yet. */
	void (*begin)(void *writer, const struct qp_slice *slice);
	/* Both tracks have a slice at this time. */
	void (*wake)(void *writer, const struct qp_track *waker, const struct qp_track *woken,
		     uint64_t time_ns);
	/* For a viewer that draws states and CPUs by itself, from the scheduler's events. */
	void (*on_span)(void *writer, struct qp_track_host *host, const struct qp_span *span);
	void (*on_cpu_span)(void *writer, struct qp_track_host *host,
			    const struct qp_cpu_span *span);
};

struct qp_timeline;

/* Borrows both. */
struct qp_timeline *qp_timeline_create(const struct qp_timeline_writer *writer,
				       const struct qp_export_job *job);
void qp_timeline_destroy(struct qp_timeline *timeline);
void qp_timeline_observe(struct qp_timeline *timeline, struct qp_model *model);
/* Fails if there was nothing to draw. */
bool qp_timeline_finish(struct qp_timeline *timeline, GError **error);
