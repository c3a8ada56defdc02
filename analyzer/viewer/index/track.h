/*
 * Items that do not overlap, kept so that any range can be drawn from a bounded number of them.
 *
 * Each level has a resolution, eight times its predecessor's. It holds the items that are at least
 * that long but too short for the next level, and runs that stand for all shorter ones. A picture
 * takes the runs of one level, and the items of that level and the higher ones.
 */
#pragma once
#include "analyzer/viewer/index/stream.h"

struct qp_level;

/* Start it with the store, and the rest zero. */
struct qp_track {
	struct qp_store *store;
	struct qp_level *levels;
	unsigned level_count;
	unsigned coarsest; /* the first level that has few runs: later ones keep none */
	uint64_t length, end_ns;
};

/* Changes an item that begins before the previous one's end, so that it does not. */
void qp_track_add(struct qp_track *track, struct qp_item *item);
/* Ends the adding. Any thread may then read. */
void qp_track_finish(struct qp_track *track);
void qp_track_clear(struct qp_track *track);

struct qp_window {
	uint64_t begin_ns, end_ns;
	uint64_t resolution_ns; /* neighbours shorter than this become runs */
};

typedef void qp_visit_item(void *data, const struct qp_item *item);

/* In order of time. */
void qp_track_draw(const struct qp_track *track, const struct qp_window *window,
		   qp_visit_item *visit, void *data);
/*
 * Every item that is no shorter than the resolution and may be about one of the subjects, in no
 * order and never as a run.
 */
void qp_track_scan(const struct qp_track *track, const struct qp_window *window, uint64_t subjects,
		   qp_visit_item *visit, void *data);
